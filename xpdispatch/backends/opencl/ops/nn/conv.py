"""Convolution and its gradients, as implicit GEMMs."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import lru_cache, partial
from math import gcd, prod
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.graph.layout import Layout, Shape
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.kernels.gemm import CACHED_PRODUCTS
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast, filled, promote
from xpdispatch.backends.opencl.ops.calls import computed, record_product, uninitialised
from xpdispatch.backends.opencl.ops.linear_algebra import complex_product
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.sizes import check_room
from xpdispatch.plugin import (
    ConvGeometry,
    conv_geometry,
    may_decline,
    normalize_shape,
    requested_precision,
)

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.gemm import layout as products
    from xpdispatch.backends.opencl.kernels.gemm.product import Gemm
else:
    products = on_first_use("gemm.layout")

_WORTH_FREEING: Final = 16 << 20
"""The bytes of input beside which one more launch, for a weight gradient's tail, is cheap."""


@implements("nn.conv")
def conv(
    x: Array, w: Array, /, *, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Array:
    name = "nn.conv"
    x, w = as_arrays(name, x, w)
    geometry = _geometry(name, x.shape, w.shape, stride, padding, dilation, groups)
    shape = geometry.out_shape
    return _bilinear(
        name, shape, partial(_product, products.conv_product, name, geometry, shape), w, x
    )


@implements("nn.conv_grad_input")
@may_decline
def conv_grad_input(
    grad: Array,
    w: Array,
    input_shape: Any,
    /,
    *,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    name = "nn.conv_grad_input"
    (grad, w), shape = as_arrays(name, grad, w), normalize_shape(name, input_shape)
    geometry = _geometry(name, shape, w.shape, stride, padding, dilation, groups)
    if grad.shape != geometry.out_shape:
        return NotImplemented  # The decomposition has the words for it.
    return _bilinear(name, shape, partial(_input_gradient, geometry, shape), grad, _conjugate(w))


@implements("nn.conv_grad_weight")
@may_decline
def conv_grad_weight(
    grad: Array,
    x: Array,
    weight_shape: Any,
    /,
    *,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    name = "nn.conv_grad_weight"
    (grad, x), shape = as_arrays(name, grad, x), normalize_shape(name, weight_shape)
    geometry = _geometry(name, x.shape, shape, stride, padding, dilation, groups)
    if grad.shape != geometry.out_shape:
        return NotImplemented
    product = partial(_product, products.weight_gradient_product, name, geometry, shape)
    result = _bilinear(name, shape, product, grad, _conjugate(x))
    # Left pending until the update, it would keep both inputs alive and the device idle.
    if grad.nbytes + x.nbytes >= max(_WORTH_FREEING, 8 * result.nbytes):
        evaluate(result._context, [result._read()])
    return result


def _geometry(*arguments: Any) -> ConvGeometry:
    """Return `conv_geometry`, which is remembered where the options are plain integers."""
    is_plain = all(type(option) is int for option in arguments[3:])
    return (_remembered_geometry if is_plain else conv_geometry)(*arguments)


_remembered_geometry = lru_cache(CACHED_PRODUCTS)(conv_geometry)


def _conjugate(x: Array) -> Array:
    return xp.conj(x) if x.dtype.kind == "c" else x


def _bilinear(
    name: str, shape: Shape, real: Callable[[Array, Array], Array], a: Array, b: Array
) -> Array:
    """Return a product of `shape`, given that of real arrays of one dtype."""
    dtype = promote(name, a, b)
    if 0 in shape:
        return uninitialised(a._context, shape, dtype)
    a, b = cast(a, dtype), cast(b, dtype)
    return complex_product(real, a, b) if dtype.kind == "c" else real(a, b)


def _product(
    describe: Callable[..., Gemm | None],
    name: str,
    geometry: ConvGeometry,
    shape: Shape,
    a: Array,
    x: Array,
) -> Array:
    """Multiply `a` by the windows of `x`."""
    images, left = computed(x), computed(a)
    describe = partial(
        describe, name, requested_precision(), x.dtype, x.shape, images.layout.strides
    )
    product = describe(left.layout.strides, geometry)
    if product is None:
        left = computed(a.copy())
        product = describe(left.layout.strides, geometry)
        assert product is not None
    check_room(name, x._context, shape, x.itemsize)
    return record_product(x._context, product, shape, (left, images))


class _Phase(NamedTuple):
    """The inputs that are alike modulo a conv's stride, and so meet the same taps.

    Their gradient is a conv of stride 1 with those taps reversed, so no zeros are multiplied.
    """

    places: tuple[slice, ...]
    taps: tuple[slice, ...]
    geometry: ConvGeometry


def _axis_phases(length: int, size: int, step: int, pad: int, gap: int) -> list[tuple[Any, ...]]:
    """Return the places, taps, kernel size, padding, dilation and length of each phase."""
    period, phases = step // gcd(step, gap), []
    for last in range(max(size - period, 0), size):
        padding, first = divmod(last * gap - pad, step)
        if count := len(range(first, length, step)):
            places, taps = slice(first, None, step), slice(last, None, -period)
            phases.append((places, taps, last // period + 1, padding, gap * period // step, count))
    return phases


@lru_cache(CACHED_PRODUCTS)
def _phases(geometry: ConvGeometry, shape: Shape) -> list[_Phase]:
    phases = []
    for axes in itertools.product(*map(_axis_phases, shape[2:], *geometry[:4])):
        places, taps, kernel, padding, dilation, space = zip(*axes, strict=True)
        stride, out_shape = (1,) * len(axes), (*shape[:2], *space)
        own = ConvGeometry(kernel, stride, padding, dilation, geometry.groups, out_shape)
        phases.append(_Phase(places, taps, own))
    return phases


@lru_cache(CACHED_PRODUCTS)
def _swapped(weights: Layout, groups: int) -> Layout:
    """Return (filters, channels, ...) as (groups, channels, a group's filters, ...)."""
    (filters, channels, *kernel), (step, channel_step, *steps), offset = weights
    each = filters // groups
    strides = (each * step * (groups > 1), channel_step, step * (each > 1), *steps)
    return Layout((groups, channels, each, *kernel), strides, offset)


def _input_gradient(geometry: ConvGeometry, shape: Shape, grad: Array, w: Array) -> Array:
    name, groups = "nn.conv_grad_input", geometry.groups
    filters = w.shape[0] // groups
    swapped = w._view(_swapped(w._where(), groups))

    def convolved(phase: _Phase) -> Array:
        own = phase.geometry
        weights = xp.reshape(swapped[(..., *phase.taps)], (shape[1], filters, *own.kernel))
        # What lies around a gradient is no window's, so it must not meet an infinite weight.
        unpadded = partial(products.conv_product, skips_padding=True)
        return _product(unpadded, name, own, own.out_shape, weights, grad)

    phases = _phases(geometry, shape)
    if len(phases) == 1 and phases[0].geometry.out_shape == shape:
        return convolved(phases[0])
    if sum(prod(phase.geometry.out_shape) for phase in phases) == prod(shape):
        result = uninitialised(w._context, shape, w.dtype)
    else:
        result = filled(name, w._context, shape, 0, w.dtype)
    for phase in phases:
        result[(..., *phase.places)] = convolved(phase)
    return result
