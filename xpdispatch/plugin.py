"""What a plugin is built with: its only door to the core. See docs/guide/backend-authors.md.

A plugin is a light module named by an entry point of the group `xpdispatch`:

    @hookimpl
    def xpdispatch_plugin() -> Plugin:
        return Plugin("mine", interface=1, backend="mine:MyBackend", array_types=("mine:Array",))
"""

from xpdispatch._array.mixin import ArrayMixin
from xpdispatch._array.operands import apply_operator, keeps_its_type
from xpdispatch._array.protocol import ArrayProtocol, check_in_place
from xpdispatch._core.backend import Backend, Departure, Finding, Recording
from xpdispatch._core.compat import CompatBackend
from xpdispatch._core.declared import declared_view
from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import namespace
from xpdispatch._core.fallback import HostCall, caller_level, report_fallback
from xpdispatch._core.nesting import flatten, map_leaves
from xpdispatch._core.placement import requested_device, resolve_device
from xpdispatch._core.precision import requested_precision
from xpdispatch._core.profile import Profile, active_profiles
from xpdispatch._plugins.hooks import hookimpl
from xpdispatch._plugins.manifest import INTERFACE_VERSION, Plugin
from xpdispatch._plugins.overrides import overridable_ops
from xpdispatch._transforms.symbols import Symbol, value_of
from xpdispatch.ops.checks import (
    as_integer,
    as_integers,
    broadcast_shapes,
    matmul_shape,
    normalize_axes,
    normalize_axis,
    normalize_shape,
    refuse_masked,
)
from xpdispatch.ops.declaration import UFUNC_METHODS, Op, may_decline
from xpdispatch.ops.dtypes import (
    BFLOAT16,
    DTYPES,
    NARROWER,
    SCALAR_TYPES,
    STANDARD_DTYPES,
    Bfloat16Scalar,
    dtype_kind,
    dtype_named,
    float_limits,
    is_bfloat16,
    is_half,
    part_dtype,
    promoted_dtype,
    working_dtype,
)
from xpdispatch.ops.geometry import ConvGeometry, PoolGeometry, conv_geometry, pool_geometry
from xpdispatch.ops.indexing.keys import (
    Key,
    Layout,
    Pick,
    as_index,
    extra_axes,
    out_of_range,
    parse_key,
    picked_shape,
)
from xpdispatch.ops.table import OPS, translation_of

__all__ = [
    # Declaring a plugin
    "INTERFACE_VERSION",
    "Plugin",
    "hookimpl",
    # Writing a backend
    "ArrayMixin",
    "Backend",
    "CompatBackend",
    "Departure",
    "Device",
    "Finding",
    "OPS",
    "Op",
    "Recording",
    "Symbol",
    "UFUNC_METHODS",
    "may_decline",
    "value_of",
    # The table of dtypes
    "BFLOAT16",
    "Bfloat16Scalar",
    "DTYPES",
    "NARROWER",
    "SCALAR_TYPES",
    "STANDARD_DTYPES",
    "dtype_kind",
    "dtype_named",
    "float_limits",
    "is_bfloat16",
    "is_half",
    "part_dtype",
    "promoted_dtype",
    "working_dtype",
    # Writing an array type that keeps its own views
    "ArrayProtocol",
    "Key",
    "Layout",
    "Pick",
    "apply_operator",
    "as_index",
    "check_in_place",
    "extra_axes",
    "keeps_its_type",
    "out_of_range",
    "parse_key",
    "picked_shape",
    # Asking and telling the core
    "HostCall",
    "Profile",
    "active_profiles",
    "caller_level",
    "declared_view",
    "flatten",
    "map_leaves",
    "namespace",
    "overridable_ops",
    "report_fallback",
    "requested_device",
    "requested_precision",
    "resolve_device",
    "translation_of",
    # Checking arguments
    "ConvGeometry",
    "PoolGeometry",
    "as_integer",
    "as_integers",
    "broadcast_shapes",
    "conv_geometry",
    "matmul_shape",
    "normalize_axes",
    "normalize_axis",
    "normalize_shape",
    "pool_geometry",
    "refuse_masked",
]
