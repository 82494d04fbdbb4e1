"""Where NumPy departs from the standard's special cases: one table for tests and docs.

The NumPy backend keeps NumPy's values, as its operators must. OpenCL follows the standard.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np


class SpecialCase(NamedTuple):
    """One kind of input for which NumPy's result is not the standard's.

    Attributes:
        op: The op's name.
        when: The kind of input, in words.
        example: Operands of that kind, as Python scalars.
        applies: Marks such elements, given the operands as NumPy arrays.
        standard: The standard's result for them, given the same.
    """

    op: str
    when: str
    example: tuple[complex, ...]
    applies: Callable[..., Any]
    standard: Callable[..., Any]


def _complex_case(
    op: str, when: str, example: complex, applies: Callable[[Any, Any], Any], result: complex
) -> SpecialCase:
    def conjugate_symmetric(z: Any) -> Any:
        return np.where(np.signbit(z.imag), result.conjugate(), result)

    return SpecialCase(
        op,
        when,
        (example,),
        lambda z: np.iscomplexobj(z) & applies(z.real, abs(z.imag)),
        conjugate_symmetric,
    )


DEPARTURES = (
    SpecialCase(
        "floor_divide",
        "An infinite dividend and a finite divisor",
        (inf, 2.0),
        lambda a, b: np.isinf(a) & np.isfinite(b),
        np.divide,
    ),
    SpecialCase(
        "floor_divide",
        "A finite dividend and an infinite divisor of the other sign",
        (1.0, -inf),
        lambda a, b: np.isfinite(a) & np.isinf(b),
        np.divide,
    ),
    SpecialCase(
        "pow",
        "-inf or -0.0 to a scalar 0.5, for which NumPy takes the square root",
        (-inf, 0.5),
        lambda a, b: np.isrealobj(a) & np.isrealobj(b) & ((a == -inf) | (a == 0)) & (b == 0.5),
        lambda a, b: abs(a),
    ),
    _complex_case("expm1", "Complex zero", complex(-0.0, 0), lambda a, b: (a == 0) & (b == 0), 0j),
    _complex_case(
        "expm1",
        "inf with a zero imaginary part",
        complex(inf, 0),
        lambda a, b: (a == inf) & (b == 0),
        complex(inf, 0),
    ),
    _complex_case(
        "expm1",
        "inf with a non-finite imaginary part",
        complex(inf, inf),
        lambda a, b: (a == inf) & ~np.isfinite(b),
        complex(inf, nan),
    ),
    _complex_case(
        "expm1",
        "-inf with a non-finite imaginary part",
        complex(-inf, inf),
        lambda a, b: (a == -inf) & ~np.isfinite(b),
        complex(-1, 0),
    ),
    _complex_case(
        "expm1",
        "NaN with a zero imaginary part",
        complex(nan, 0),
        lambda a, b: np.isnan(a) & (b == 0),
        complex(nan, 0),
    ),
    SpecialCase(
        "tanh",
        "An infinite real part and a finite imaginary one, which alone gives the zero its sign",
        (complex(inf, 2),),
        lambda z: np.iscomplexobj(z) & np.isinf(z.real) & np.isfinite(z.imag),
        lambda z: _with_signs_of(z, 1 + 0j),
    ),
    SpecialCase(
        "sign",
        "One part infinite and the other NaN",
        (complex(inf, nan),),
        lambda z: np.iscomplexobj(z) & np.isnan(z),
        lambda z: complex(nan, nan),
    ),
)


def _with_signs_of(z: Any, value: complex) -> Any:
    result = np.empty(np.shape(z), complex)
    result.real, result.imag = np.copysign(value.real, z.real), np.copysign(value.imag, z.imag)
    return result


def standard_result(op_name: str, *operands: Any) -> np.ndarray[Any, Any]:
    """Return what the standard demands of an elementwise op: NumPy's result, put right."""
    with np.errstate(all="ignore"):
        result = np.array(getattr(np, op_name)(*operands))
        for departure in DEPARTURES:
            if departure.op == op_name and result.dtype.kind in "fc":
                # A Python scalar rounds to the result's dtype first, and may become infinite.
                arrays = [np.asarray(x, result.dtype) for x in operands]
                if np.any(applies := departure.applies(*arrays)):
                    np.copyto(result, departure.standard(*arrays), where=applies)
    return result
