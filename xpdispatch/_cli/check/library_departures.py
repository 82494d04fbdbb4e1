"""Where the libraries behind the built-in backends depart from the standard, or from NumPy."""

from __future__ import annotations

from xpdispatch._core.backend import Backend, Departure
from xpdispatch._plugins.discovery import BUILT_IN

_REBINDS = Departure("x.__i*__", "`x += y` and its kin make a new array.", ("in place",), "differ")

_OF_THE_LIBRARY = {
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
    "torch": (
        Departure("x.__?etitem__", "A slice's step is positive.", symptom="step must be greater"),
        Departure("x.__setitem__", "A value may not overlap its target.", ("overlap",), "raised"),
        Departure("x.size", "`size` is a method.", symptom="built-in method"),
        Departure("fft.*", "MKL transforms no empty batch.", ("empty",), "MKL FFT error"),
    ),
}
"""These hold whatever the backend."""

_OF_ITS_NAMESPACE: dict[str, tuple[Departure, ...]] = {}
"""These are in functions that a built-in backend gives unwrapped, and that a plugin replaces."""


def known_departures(backend: Backend) -> list[Departure]:
    """Return those that a backend declares, and those of its library."""
    is_built_in = type(backend).__module__.startswith(BUILT_IN)
    unwrapped = _OF_ITS_NAMESPACE.get(backend.name, ()) if is_built_in else ()
    return [*backend.departures(), *_OF_THE_LIBRARY.get(backend.name, ()), *unwrapped]
