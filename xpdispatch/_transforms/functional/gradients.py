"""`vjp`, and `grad` on top of it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xpdispatch._core.dispatch import get_namespace
from xpdispatch._transforms.functional.trees import (
    as_array,
    checked_function,
    is_array,
    is_number,
    leaves_of,
    map_tree,
    rebuilt,
    skeleton_of,
    split_arrays,
    spread,
)
from xpdispatch._transforms.tracing import transforms
from xpdispatch.ops.checks import as_integers, refuse_masked
from xpdispatch.ops.decompositions.support import FLOATING, cast, device_of

T = TypeVar("T")


def grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., Any]:
    """Return a function that gives the gradient of `fun`, whose result is a real scalar.

    The gradient has the nesting, shapes and dtypes of the arguments at `argnums`. With `has_aux`,
    `fun` returns a pair, and the result is `(gradient, aux)`. With `holomorphic`, the arguments and
    the result are complex, and the gradient is the complex derivative.
    """
    evaluate = _differentiated("grad", fun, argnums, has_aux, holomorphic)

    @functools.wraps(fun)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        _, aux, gradients = evaluate(args, kwargs)
        return (gradients, aux) if has_aux else gradients

    return gradient


def value_and_grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but give `(value, gradient)`, or with `has_aux` `((value, aux), gradient)`."""
    evaluate = _differentiated("value_and_grad", fun, argnums, has_aux, holomorphic)

    @functools.wraps(fun)
    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        value, aux, gradients = evaluate(args, kwargs)
        return (value, aux) if has_aux else value, gradients

    return value_and_gradient


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `fun(*primals)` and its pullback, and with `has_aux` also the second result of `fun`.

    The pullback takes a cotangent like the result, and gives a tuple with one for each primal.
    """
    checked_function("vjp", fun)
    result, aux, pullback = _linearized("vjp", fun, primals, (), has_aux, once=False)
    return (result, pullback, aux) if has_aux else (result, pullback)


def stop_gradient(x: T) -> T:
    """Return arrays, which may be nested, as constants to every `grad` that is running."""
    result: T = map_tree(lambda leaf: transforms.stop_gradient(leaf) if is_array(leaf) else leaf, x)
    return result


def _differentiated(
    name: str, fun: Callable[..., Any], argnums: Any, has_aux: bool, holomorphic: bool
) -> Callable[[Any, Any], tuple[Any, Any, Any]]:
    checked_function(name, fun)
    numbers = as_integers(name, "argnums", argnums)
    kind = "complex floating" if holomorphic else "real floating"

    def evaluate(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any, Any]:
        places = [n % len(args) for n in numbers if -len(args) <= n < len(args)]
        if len({*places}) != len(numbers):
            raise TypeError(
                f"{name}: argnums is {argnums}, but must name distinct arguments among the "
                f"{len(args)} that were passed by position."
            )

        def of_chosen(*chosen: Any) -> Any:
            for x in leaves_of(chosen) if holomorphic else ():
                if not _is_of_kind(x, kind):
                    raise TypeError(f"{name}: holomorphic=True needs complex input, not {x.dtype}.")
            given = dict(zip(places, chosen))
            result = fun(*[given.get(place, x) for place, x in enumerate(args)], **kwargs)
            _check_scalar(name, _parted(name, result, has_aux)[0], kind)
            return result

        primals = tuple([args[place] for place in places])
        value, aux, pullback = _linearized(name, of_chosen, primals, args, has_aux, once=True)
        gradients = pullback(get_namespace(value).ones_like(value))
        return value, aux, gradients if isinstance(argnums, Sequence) else gradients[0]

    return evaluate


def _is_of_kind(x: Any, kind: Any) -> bool:
    return bool(get_namespace(x).isdtype(x.dtype, kind))


def _check_scalar(name: str, value: Any, kind: str) -> None:
    if not is_array(value):
        if isinstance(value, float) and kind == "real floating":
            return
        found, way_out = f"a {type(value).__name__}", "For further results, pass has_aux=True"
    elif value.ndim:
        found, way_out = f"an array of shape {tuple(value.shape)}", "Sum it, or use vjp"
    elif not _is_of_kind(value, kind):
        found = f"a scalar of {value.dtype}"
        is_complex = _is_of_kind(value, "complex floating")
        way_out = "Take xp.real, or pass holomorphic=True" if is_complex else "Compute it in floats"
    else:
        return
    raise TypeError(
        f"{name}: the function returned {found}, but must return a {kind.split()[0]} scalar. "
        f"{way_out}."
    )


def _parted(name: str, result: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return result, None
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(f"{name}: with has_aux=True the function must return a pair, (value, aux).")
    return result[0], result[1]


def _checked_primal(name: str, x: Any) -> Any:
    if not is_array(x):
        raise TypeError(
            f"{name}: cannot differentiate with respect to a {type(x).__name__}. Pass arrays or "
            "floats, or lists, tuples, dicts and dataclasses of them."
        )
    refuse_masked(name, x)
    if not _is_of_kind(x, FLOATING):
        raise TypeError(
            f"{name}: cannot differentiate with respect to an integer or bool argument, of "
            f"{x.dtype}. Convert it with xp.astype, or leave it out of argnums."
        )
    return x


def _linearized(
    name: str, fun: Any, primals: tuple[Any, ...], others: Any, has_aux: bool, *, once: bool
) -> tuple[Any, Any, Callable[[Any], Any]]:
    """Return a function's result, its auxiliary one, and the pullback."""
    leaves, form = leaves_of(primals), skeleton_of(primals)
    if not all(is_array(x) and x.ndim for x in leaves):
        beside = [*leaves, *leaves_of(others)]
        leaves = [as_array(x, beside) for x in leaves]
    leaves = [_checked_primal(name, x) for x in leaves]
    result_form = fill_aux = None

    def on_arrays(arrays: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        nonlocal result_form, fill_aux
        result, aux = _parted(name, fun(*rebuilt(form, arrays)), has_aux)
        outputs = [as_array(x, arrays) for x in leaves_of(result)]
        for x in outputs:
            if not is_array(x):
                raise TypeError(f"{name}: the function returned a {type(x).__name__}, no array.")
        result_form, (aux_arrays, fill_aux) = skeleton_of(result), split_arrays(aux)
        return outputs, aux_arrays

    outputs, aux_arrays, flat_pullback = transforms.vjp(on_arrays, leaves, once=once)
    likes = [(get_namespace(y), tuple(y.shape), y.dtype, device_of(y)) for y in outputs]

    def pullback(cotangent: Any) -> Any:
        given = spread(f"{name}: the cotangent", cotangent, result_form, is_whole=True)
        return rebuilt(form, flat_pullback([_cotangent(g, *like) for g, like in zip(given, likes)]))

    assert fill_aux is not None
    return rebuilt(result_form, outputs), fill_aux(aux_arrays), pullback


def _cotangent(g: Any, xp: Any, shape: tuple[int, ...], dtype: Any, device: Any) -> Any:
    if is_number(g):
        g = xp.asarray(g, dtype=dtype, device=device)
    if not is_array(g) or tuple(g.shape) != shape:
        found = f"has shape {tuple(g.shape)}" if is_array(g) else f"is a {type(g).__name__}"
        raise ValueError(f"vjp: the cotangent {found}, but the result has shape {shape}.")
    if _is_of_kind(g, "complex floating") and not xp.isdtype(dtype, "complex floating"):
        raise TypeError(f"vjp: the cotangent is {g.dtype}, but the result is {dtype}.")
    return cast(get_namespace(g), g, dtype)
