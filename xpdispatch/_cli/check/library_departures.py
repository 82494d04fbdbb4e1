"""Where the libraries behind the built-in backends depart from the standard, or from NumPy."""

from __future__ import annotations

from xpdispatch._cli.check.compare import NO_ERROR
from xpdispatch._core.backend import Backend, Departure
from xpdispatch._plugins.discovery import BUILT_IN

_REBINDS = Departure("x.__i*__", "`x += y` and its kin make a new array.", ("in place",), "differ")

OF_THE_LIBRARY = {
    "array_api_strict": (
        Departure("isin", "`isin` takes only integers.", ("float.*",), "Only integer"),
        Departure("isin", "`isin` ignores `invert`.", ("invert=",), "differ"),
        Departure(
            "x.__setitem__",
            "Assignment takes no new axis and no index array.",
            ("new axis|index arrays",),
            "IndexError",
        ),
    ),
    "cupy": (
        Departure("take", "An index out of range wraps round.", ("out of range",), NO_ERROR),
        Departure("x.__index__", "An array is no Python index.", symptom="TypeError"),
        Departure(
            "from_dlpack",
            "`from_dlpack` takes no host array, no `device` and no `copy=True`.",
            symptom="CPU arrays cannot|does not support device|BufferError",
        ),
        Departure("fft.*fftfreq", "`fftfreq` takes no `device`.", ("device=",), "Unsupported dev"),
        Departure(
            "arange empty* eye full* linspace ones* zeros*",
            "A new array is on the current GPU, whatever `device` says.",
            ("device=",),
            "got False",
        ),
        Departure(
            "linalg.eig", "An empty batch's vectors are real.", ("empty",), "expected complex"
        ),
        Departure("fft.*fftn", "An empty batch has no transform.", ("empty",), "FFT data points"),
        Departure("linalg.solve", "`solve` does not broadcast.", ("broadcast",), "must have"),
        Departure(
            "nextafter", "Subnormal float32 is zero.", ("float32", "special values"), "differ"
        ),
        Departure("remainder", "`x % inf` is NaN.", ("special values",), "differ"),
    ),
    "dask": (
        _REBINDS,
        Departure("x.mT", "An array has no `mT`.", symptom="AttributeError"),
        Departure("x.__?etitem__", "A key takes one index array.", ("index arrays",), "raised"),
        Departure(
            "x.__setitem__",
            "Assignment takes no new axis, nor a negative step after an integer.",
            ("new axis|negative",),
            "'NoneType' object|tuple index",
        ),
        Departure("random.shuffle", "An empty array cannot be assigned.", ("empty",), "mismatch"),
    ),
    "jax": (
        _REBINDS,
        Departure("*", "An array cannot be written.", symptom="are immutable|cannot write to"),
        Departure("take x.__getitem__", "No index is checked.", ("out of range",), NO_ERROR),
        Departure("random.*", "There is no int64 without `jax_enable_x64`.", symptom="needs int64"),
        Departure("asarray", "`copy=False` allows a cast.", ("needs a copy",), NO_ERROR),
        Departure(
            "permute_dims", "A permutation has no negative axis.", ("negative",), "TypeError"
        ),
        Departure(
            "cumulative_prod", "A running product does not widen.", ("u?int.*",), "got dtype"
        ),
    ),
    "torch": (
        Departure("x.__?etitem__", "A slice's step is positive.", symptom="step must be greater"),
        Departure("x.__setitem__", "A value may not overlap its target.", ("overlap",), "raised"),
        Departure("x.size", "`size` is a method.", symptom="built-in method"),
        Departure("fft.*", "MKL transforms no empty batch.", ("empty",), "MKL FFT error"),
    ),
}
"""These hold whatever the backend."""

OF_ITS_NAMESPACE: dict[str, tuple[Departure, ...]] = {
    "dask": (
        Departure("eye", "`eye` cannot shift an oblong's diagonal.", ("k=",), "Missing dependency"),
        Departure("repeat", "`repeat` needs an axis and one count.", symptom="NotImplementedError"),
        Departure("reshape", "`reshape` takes no `copy=False`.", ("copy=",), "AttributeError"),
        Departure("searchsorted", "There is no `sorter`.", ("sorter=",), "NotImplementedError"),
        Departure(
            "max min roll searchsorted",
            "`max`, `min`, `roll` and `searchsorted` fail on an empty array.",
            ("empty",),
            "zero-size|NotImplementedError|got shape",
        ),
        Departure("*tensordot", "`tensordot` widens integers.", ("int.*",), "got dtype int64"),
        Departure(
            "linalg.cholesky linalg.inv linalg.matrix_rank linalg.qr linalg.solve linalg.svd*",
            "A factorisation takes one matrix, and has only its reduced form.",
            symptom="must be 2|two dimensions|mode='reduced'|full_matrices=True|compute_uv",
        ),
    ),
    "torch": (Departure("can_cast", "`can_cast` allows a loss of precision.", symptom="got True"),),
}
"""These are in functions that a built-in backend gives unwrapped, and that a plugin replaces."""


def known_departures(backend: Backend) -> list[Departure]:
    """Return those that a backend declares, and those of its library."""
    is_built_in = type(backend).__module__.startswith(BUILT_IN)
    unwrapped = OF_ITS_NAMESPACE.get(backend.name, ()) if is_built_in else ()
    return [*backend.departures(), *OF_THE_LIBRARY.get(backend.name, ()), *unwrapped]
