"""The `fft` extension made from the forward transform along one axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch.ops.checks import as_integer, as_integers, normalize_axes, normalize_axis
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_array,
    between,
    cast,
    check_choice,
    floating,
    fresh,
    is_complex,
    padded,
    positions,
    widened,
)
from xpdispatch.ops.types import Array, DeviceLike, DType, Namespace

# Conjugating swaps a transform's direction, so the norm that scales it alike is the opposite.
_OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


@decomposition("fft.ifft")
def ifft(
    xp: Namespace, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    x, n, axis, norm = _checked(xp, "fft.ifft", x, n, axis, norm)
    return xp.conj(xp.fft.fft(xp.conj(_as_complex(xp, x)), n=n, axis=axis, norm=_OPPOSITE[norm]))


@decomposition("fft.rfft")
def rfft(
    xp: Namespace, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    x, n, axis, norm = _checked(xp, "fft.rfft", x, n, axis, norm, real=True)
    return between(xp.fft.fft(_as_complex(xp, x), n=n, axis=axis, norm=norm), axis, 0, n // 2 + 1)


@decomposition("fft.irfft")
def irfft(
    xp: Namespace, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    x, n, axis, norm = _checked(xp, "fft.irfft", x, n, axis, norm, halved=True)
    half = between(_as_complex(xp, x), axis, 0, n // 2 + 1)
    half = padded(xp, half, axis, 0, n // 2 + 1 - half.shape[axis])
    # A real signal's first and Nyquist terms are real, so their imaginary parts are ignored.
    index = positions(xp, half, axis)
    half = xp.where((index == 0) | (2 * index == n), xp.astype(xp.real(half), half.dtype), half)
    mirror = xp.conj(xp.flip(between(half, axis, 1, (n + 1) // 2), axis=axis))
    return xp.real(xp.fft.ifft(xp.concat([half, mirror], axis=axis), axis=axis, norm=norm))


@decomposition("fft.hfft")
def hfft(
    xp: Namespace, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    x, n, axis, norm = _checked(xp, "fft.hfft", x, n, axis, norm, halved=True)
    return xp.fft.irfft(xp.conj(_as_complex(xp, x)), n=n, axis=axis, norm=_OPPOSITE[norm])


@decomposition("fft.ihfft")
def ihfft(
    xp: Namespace, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    x, n, axis, norm = _checked(xp, "fft.ihfft", x, n, axis, norm, real=True)
    return xp.conj(xp.fft.rfft(x, n=n, axis=axis, norm=_OPPOSITE[norm]))


@decomposition("fft.fftn")
def fftn(
    xp: Namespace,
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
) -> Array:
    x, steps = _steps(xp, "fft.fftn", x, s, axes, norm)
    return _each(xp.fft.fft, x, steps) if x.ndim else xp.asarray(x)


@decomposition("fft.ifftn")
def ifftn(
    xp: Namespace,
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
) -> Array:
    x, steps = _steps(xp, "fft.ifftn", x, s, axes, norm)
    return _each(xp.fft.ifft, x, steps) if x.ndim else xp.asarray(x)


@decomposition("fft.rfftn")
def rfftn(
    xp: Namespace,
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
) -> Array:
    x, steps = _steps(xp, "fft.rfftn", x, s, axes, norm, real=True)
    return _each(xp.fft.fft, xp.fft.rfft(x, **steps[-1]), steps[:-1])


@decomposition("fft.irfftn")
def irfftn(
    xp: Namespace,
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
) -> Array:
    x, steps = _steps(xp, "fft.irfftn", x, s, axes, norm, halved=True)
    return xp.fft.irfft(_each(xp.fft.ifft, x, steps[:-1]), **steps[-1])


@decomposition("fft.fftfreq")
def fftfreq(
    xp: Namespace,
    n: int,
    /,
    *,
    d: float = 1.0,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    n = _length("fft.fftfreq", n)
    index = xp.arange(n, device=device)
    return _frequencies(xp, "fft.fftfreq", xp.where(2 * index < n, index, index - n), n * d, dtype)


@decomposition("fft.rfftfreq")
def rfftfreq(
    xp: Namespace,
    n: int,
    /,
    *,
    d: float = 1.0,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    n = _length("fft.rfftfreq", n)
    return _frequencies(xp, "fft.rfftfreq", xp.arange(n // 2 + 1, device=device), n * d, dtype)


def _frequencies(xp: Namespace, op_name: str, cycles: Array, period: float, dtype: DType) -> Array:
    if period == 0:
        raise ValueError(f"{op_name}: d is 0, but samples must be some distance apart.")
    if dtype is not None and not xp.isdtype(dtype, "real floating"):
        raise TypeError(f"{op_name}: dtype is {dtype}, but must be a real floating dtype.")
    is_double = dtype is not None and xp.finfo(dtype).bits == 64  # The default may be narrower.
    frequencies = (xp.astype(cycles, dtype) if is_double else floating(xp, cycles)) * (1 / period)
    return frequencies if dtype is None else cast(xp, frequencies, dtype)


@decomposition("fft.fftshift")
def fftshift(xp: Namespace, x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    return _shifted(xp, "fft.fftshift", x, axes, 1)


@decomposition("fft.ifftshift")
def ifftshift(xp: Namespace, x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    return _shifted(xp, "fft.ifftshift", x, axes, -1)


def _shifted(xp: Namespace, op_name: str, x: Array, axes: Any, direction: int) -> Array:
    x = as_array(xp, op_name, x)
    axes = normalize_axes(op_name, axes, x.ndim)
    if not axes:
        return fresh(xp, x)
    return xp.roll(x, tuple(direction * (x.shape[a] // 2) for a in axes), axis=axes)


def _as_complex(xp: Namespace, x: Array) -> Array:
    x = widened(xp, floating(xp, x))
    return cast(xp, x, xp.result_type(x.dtype, xp.complex64))


def _length(op_name: str, n: object) -> int:
    length = as_integer(op_name, "n", n)
    if length < 1:
        raise ValueError(f"{op_name}: the signal's length is {length}, but must be at least 1.")
    return length


def _checked(
    xp: Namespace,
    op_name: str,
    x: Array,
    n: int | None,
    axis: int,
    norm: str | None,
    *,
    real: bool = False,
    halved: bool = False,
) -> tuple[Array, int, int, str]:
    """Check one transform of a `real` signal or a `halved` spectrum, and fill in its defaults."""
    x = as_array(xp, op_name, x)
    axis = normalize_axis(op_name, axis, x.ndim)
    norm = _checked_norm(op_name, norm)
    if real:
        _check_real(xp, op_name, x)
    return x, _length_along(op_name, n, x.shape[axis], halved), axis, norm


def _checked_norm(op_name: str, norm: str | None) -> str:
    if norm is None:
        return "backward"
    check_choice(op_name, "norm", norm, list(_OPPOSITE))
    return norm


def _check_real(xp: Namespace, op_name: str, x: Array) -> None:
    if is_complex(xp, x):
        raise TypeError(f"{op_name}: x is {x.dtype}, but must be real. Take xp.real(x) first.")


def _length_along(op_name: str, n: int | None, given: int, halved: bool) -> int:
    return _length(op_name, (2 * (given - 1) if halved else given) if n is None else n)


def _steps(
    xp: Namespace,
    op_name: str,
    x: Array,
    s: Any,
    axes: Any,
    norm: str,
    *,
    real: bool = False,
    halved: bool = False,
) -> tuple[Array, list[dict[str, Any]]]:
    """Check a transform over several axes, and return the options for each axis."""
    x = as_array(xp, op_name, x)
    sizes = None if s is None else as_integers(op_name, "each size in s", s)
    if axes is None and sizes is not None:
        axes = range(-len(sizes), 0)
    axes = normalize_axes(op_name, axes, x.ndim)
    if sizes is not None and len(sizes) != len(axes):
        raise ValueError(
            f"{op_name}: s is {sizes}, but needs one size for each of the axes {axes}."
        )
    if not axes and (real or halved):
        raise ValueError(
            f"{op_name}: needs an axis to transform, and the shape is {tuple(x.shape)}."
        )
    if real:
        _check_real(xp, op_name, x)
    steps, shape, norm = [], x.shape, _checked_norm(op_name, norm)
    for index, axis in enumerate(axes):
        n = None if sizes is None else shape[axis] if sizes[index] == -1 else sizes[index]
        n = _length_along(op_name, n, shape[axis], halved and axis == axes[-1])
        steps.append({"n": n, "axis": axis, "norm": norm})
    return x, steps


def _each(transform: Callable[..., Array], x: Array, steps: list[dict[str, Any]]) -> Array:
    for step in reversed(steps):
        x = transform(x, **step)
    return x
