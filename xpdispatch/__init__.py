"""Write against the Array API standard once; run on NumPy, or fused on any OpenCL device."""

import importlib as _importlib
import typing as _typing

from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import get_namespace, use_device
from xpdispatch._core.fallback import FallbackError, FallbackWarning, fallback
from xpdispatch._core.placement import devices
from xpdispatch._core.precision import matmul_precision
from xpdispatch._core.profile import profile
from xpdispatch._core.transfer import evaluate, to_device

__version__ = "0.2.0"

__all__ = [
    "Device",
    "FallbackError",
    "FallbackWarning",
    "compile",
    "custom_vjp",
    "devices",
    "dispatchable",
    "evaluate",
    "fallback",
    "get_namespace",
    "grad",
    "matmul_precision",
    "profile",
    "stop_gradient",
    "to_device",
    "use_device",
    "use_plugin",
    "value_and_grad",
    "vjp",
    "vmap",
]

if _typing.TYPE_CHECKING:
    from xpdispatch import numpy as numpy
    from xpdispatch import opencl as opencl
    from xpdispatch import plugin as plugin
    from xpdispatch import testing as testing
    from xpdispatch import typing as typing
    from xpdispatch._plugins.overrides import dispatchable, use_plugin
    from xpdispatch._transforms.compile import compile
    from xpdispatch._transforms.functional.custom import custom_vjp
    from xpdispatch._transforms.functional.gradients import grad, stop_gradient, value_and_grad, vjp
    from xpdispatch._transforms.functional.mapping import vmap
else:
    # Each is imported when it is first used, which keeps `import xpdispatch` quick.
    _HOMES = {
        "compile": "_transforms.compile",
        "dispatchable": "_plugins.overrides",
        "use_plugin": "_plugins.overrides",
        "custom_vjp": "_transforms.functional.custom",
        "grad": "_transforms.functional.gradients",
        "stop_gradient": "_transforms.functional.gradients",
        "value_and_grad": "_transforms.functional.gradients",
        "vjp": "_transforms.functional.gradients",
        "vmap": "_transforms.functional.mapping",
    }

    def __dir__():
        return sorted({*globals(), *__all__})

    def __getattr__(name):
        if name in ("numpy", "opencl", "plugin", "testing", "typing"):
            return _importlib.import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
