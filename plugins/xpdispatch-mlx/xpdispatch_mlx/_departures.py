"""Where MLX's own arrays and functions differ from NumPy's."""

from xpdispatch.plugin import Departure

DEPARTURES = (
    Departure("take x.__?etitem__", "No index is checked.", ("out of range",), "no error"),
    Departure(
        "x.__getitem__", "A mask can be assigned to, but not read.", ("mask",), "not yet supported"
    ),
    Departure(
        "x.__*", "A bitwise operator takes no number on its left.", ("reflected",), "TypeErr"
    ),
    Departure("random.randint", "Python integers stop short of 2**63.", ("uint64",), "bad_cast"),
    Departure(
        "linalg.eig linalg.eigvals roots",
        "There is no complex128.",
        ("float64",),
        "got dtype (float32|complex64)",
    ),
)
