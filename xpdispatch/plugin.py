"""What a backend is built with: its only door to the core.

A plugin is a light module named by an entry point of the group `xpdispatch`:

    @hookimpl
    def xpdispatch_backend() -> BackendEntry:
        return BackendEntry("mine", load=_load, array_types=("mine.Array",))

`_load` imports the library and returns a `Backend`.
"""

from xpdispatch._backend import STANDARD_DTYPES, Backend, BackendEntry, Finding
from xpdispatch._device import Device
from xpdispatch._dispatch import namespace
from xpdispatch._fallback import report_fallback
from xpdispatch._hooks import hookimpl
from xpdispatch._namespace import API_VERSION, fill_namespace
from xpdispatch._placement import requested_device, resolve_device
from xpdispatch._profile import Profile, active_profiles
from xpdispatch._transfer import map_leaves
from xpdispatch.ops import OPS
from xpdispatch.ops.checks import (
    as_integer,
    as_integers,
    broadcast_shapes,
    matmul_shape,
    normalize_axes,
    normalize_axis,
    normalize_shape,
)
from xpdispatch.ops.declaration import Op, may_decline
from xpdispatch.ops.geometry import ConvGeometry, PoolGeometry, conv_geometry, pool_geometry
from xpdispatch.ops.types import EighResult, EigResult, QRResult, SlogdetResult, SVDResult

__all__ = [
    "API_VERSION",
    "OPS",
    "STANDARD_DTYPES",
    "Backend",
    "BackendEntry",
    "ConvGeometry",
    "Device",
    "EigResult",
    "EighResult",
    "Finding",
    "Op",
    "PoolGeometry",
    "Profile",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "active_profiles",
    "as_integer",
    "as_integers",
    "broadcast_shapes",
    "conv_geometry",
    "fill_namespace",
    "hookimpl",
    "map_leaves",
    "matmul_shape",
    "may_decline",
    "namespace",
    "normalize_axes",
    "normalize_axis",
    "normalize_shape",
    "pool_geometry",
    "report_fallback",
    "requested_device",
    "resolve_device",
]
