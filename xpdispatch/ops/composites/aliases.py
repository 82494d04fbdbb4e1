"""The names of every namespace that need no function of their own."""

ALIASES = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "bitwise_not": "bitwise_invert",
    "bool_": "bool",
    "conjugate": "conj",
    "double": "float64",
    "int_": "int64",
    "intp": "int64",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "mod": "remainder",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
    "single": "float32",
    "true_divide": "divide",
}
"""NumPy's other names for an op or a dtype."""

FROM_NUMPY = (
    *("errstate", "euler_gamma", "index_exp", "iterable", "ndindex", "s_"),
    *("complexfloating", "floating", "generic", "inexact", "integer", "number"),
    *("signedinteger", "unsignedinteger"),
    *("get_printoptions", "printoptions", "set_printoptions"),
)
"""What touches no array, and so is NumPy's own object on every backend."""
