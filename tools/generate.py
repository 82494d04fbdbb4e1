"""Write the typing stubs, `xpdispatch.typing.Namespace`, and the tables of docs/reference/ops.md.

Run `python tools/generate.py` after declaring an op or giving a backend a new one. A test fails
while any of these files is out of date.
"""

import ast
import inspect
import re
import textwrap
from pathlib import Path

import numpy as np

from xpdispatch import typing
from xpdispatch._cli.check.departures import DEPARTURES, standard_result
from xpdispatch._cli.check.library_departures import OF_ITS_NAMESPACE, OF_THE_LIBRARY
from xpdispatch._core.namespace import CONSTANTS, OBJECTS
from xpdispatch._core.registry import coverage
from xpdispatch._plugins.discovery import load_backend
from xpdispatch.ops import types
from xpdispatch.ops.composites.aliases import ALIASES, FROM_NUMPY
from xpdispatch.ops.declaration import EXTENSIONS
from xpdispatch.ops.dtypes import BFLOAT16, DTYPES
from xpdispatch.ops.table import OPS

ROOT = Path(__file__).resolve().parent.parent
OPS_PAGE = ROOT / "docs" / "reference" / "ops.md"
NAMESPACE_STUB = ROOT / "xpdispatch" / "typing" / "_namespace.pyi"
BACKENDS = {"numpy": "NumPy", "opencl": "OpenCL"}

ARRAY_TYPES = {"numpy": "npt.NDArray[Any]", "opencl": "Array"}
DEVICE_TYPES = {"numpy": 'Literal["cpu"]', "opencl": "Device | str"}

HEADER = """\
# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off
"""
RESULT_TYPES = [name for name in vars(types) if name.endswith(("Result", "Info", "At"))]
GENERIC_TYPES = [name for name in vars(types) if name.endswith(("Result", "At", "Selection"))]
IMPORTS = {
    "builtins": "import builtins",
    "Callable": "from collections.abc import Callable",
    "Iterable": "from collections.abc import Iterable",
    "Sequence": "from collections.abc import Sequence",
    "Any": "from typing import Any",
    "Literal": "from typing import Literal",
    "TypeAlias": "from typing import TypeAlias",
    "np": "import numpy as np",
    "npt": "import numpy.typing as npt",
    "LinAlgError": "from numpy.linalg import LinAlgError",
    "Device": "from xpdispatch import Device",
    "Generator": "from xpdispatch.ops.decompositions.random.draws import Generator",
    "NamespaceInfo": "from xpdispatch._core.inspection import NamespaceInfo",
    **{name: f"from xpdispatch.ops.types import {name}" for name in RESULT_TYPES},
}


def without_body(source):
    """Return a composite's source as a declaration: with no `xp`, and only its docstring."""
    function = ast.parse(source).body[0]
    del (function.args.posonlyargs or function.args.args)[0], function.body[1:]
    function.decorator_list = []
    return ast.unparse(function).replace("ArrayLike", "Any") + "\n"


def declaration_of(op):
    """Return the source of an op's signature and docstring."""
    source = inspect.getsource(op.declaration)
    return without_body(source) if op.is_composite else source


def needed(imports, body):
    """Return the imports of those names that some code uses."""
    used = set(re.findall(r"\w+", re.sub(r'""".*?"""', "", body, flags=re.DOTALL)))
    return [line for name, line in imports.items() if name in used]


def function_stub(op):
    """Return an op's declaration, with the namespace's own types."""
    source = declaration_of(op)
    signature, quotes, docstring = source[source.index("def ") :].partition('"""')
    signature = signature.replace("-> DType", "-> np.dtype[Any]")
    signature = re.sub(r"\b(Array|DType|DeviceLike)\b", r"_\1", signature)
    # In the namespace, `bool` is a dtype.
    return re.sub(r"\bbool\b", "builtins.bool", signature) + quotes + docstring


def own_imports(backend):
    """Return the import of each name that a backend adds to its namespace."""
    imports = {}
    for name, value in load_backend(backend).attributes().items():
        if name in DTYPES:
            continue
        # A class may give its public module as `__module__`, but its methods tell the true one.
        defined = [value] if inspect.isfunction(value) else vars(value).values()
        module = next(filter(inspect.isfunction, defined)).__module__
        imports[name] = f"from {module} import {value.__name__} as {name}"
    return imports


def stub(backend, extension):
    """Return the stub of a backend's namespace, or of one of its extensions."""
    ops = {
        name.rpartition(".")[2]: op
        for name, op in sorted(OPS.items())
        if name.rpartition(".")[0] == extension and op.is_public
    }
    own = own_imports(backend)
    names, imports, members = list(ops), [], []
    if extension == "linalg":
        names.append("LinAlgError")
    elif not extension:
        names += [*EXTENSIONS, *CONSTANTS, *DTYPES, *own]
        names += ["__array_api_version__", "__array_namespace_info__"]
        imports.append(f"from xpdispatch.{backend} import {', '.join(sorted(EXTENSIONS))}")
        members += [
            "__array_api_version__: str",
            *(f"{name}: {'None' if x is None else 'float'}" for name, x in CONSTANTS.items()),
            *(f"{name}: TypeAlias = np.{name}" for name in DTYPES),
            f"{BFLOAT16}: Any",
            "\ndef __array_namespace_info__() -> NamespaceInfo: ...\n",
        ]
        names += [*ALIASES, *FROM_NUMPY, *OBJECTS]
        members[:0] = [f"{name}: Any" for name in OBJECTS]
        imports += [f"from numpy import {name} as {name}" for name in FROM_NUMPY]
    synonyms = [] if extension else [f"{alias} = {name}\n" for alias, name in ALIASES.items()]
    functions = "\n".join([*members, *map(function_stub, ops.values())]) + "".join(synonyms)
    aliases = {
        "_Array": ARRAY_TYPES[backend],
        "_DType": "np.dtype[Any] | type",
        "_DeviceLike": DEVICE_TYPES[backend],
    }
    lines = [f"{name}: TypeAlias = {x}" for name, x in aliases.items() if name in functions]
    lines += ["\n__all__ = [", *(f'    "{name}",' for name in sorted(names)), "]\n", functions]
    body = "\n".join(lines)

    return "\n".join([HEADER, *needed(IMPORTS | own, body), *imports, "", body])


def stubs():
    """Return the text of each stub, by path."""
    return {
        ROOT / "xpdispatch" / backend / f"{extension or '__init__'}.pyi": stub(backend, extension)
        for backend in BACKENDS
        for extension in ("", *EXTENSIONS)
    }


def annotated(source, is_method=True):
    """Return a function as a method whose arrays are any backend's, and whose results are `A`."""
    function = ast.parse(textwrap.dedent(source)).body[0]
    function.decorator_list = []
    function.body = function.body[:1] if ast.get_docstring(function) else ast.parse("...").body
    arguments = function.args
    if is_method:
        (arguments.posonlyargs or arguments.args).insert(0, ast.arg("self"))
    generic = "|".join(GENERIC_TYPES)
    returns = re.sub(rf"\b({generic})\b", r"\1[A]", ast.unparse(function.returns).strip("'"))
    function.returns = ast.Name(re.sub(r"\bArray\b", "A", returns))
    signature, _, docstring = ast.unparse(function).partition("\n")
    signature = re.sub(r"\b(ArrayLike|DType|DeviceLike)\b", "Any", signature)
    return re.sub(r"\bbool\b", "builtins.bool", signature) + "\n" + docstring


def class_stub(header, members):
    """Return a class with these members."""
    return f"class {header}:\n" + textwrap.indent("\n".join(members), "    ") + "\n"


def generic_result(name):
    """Return a class of `ops/types.py`, with `A` for its arrays."""
    kind = getattr(types, name)
    if hasattr(kind, "_fields"):
        return class_stub(f"{name}(NamedTuple, Generic[A])", [f"{x}: A" for x in kind._fields])
    methods = [x for key, x in vars(kind).items() if inspect.isfunction(x) and key != "__init__"]
    sources = (inspect.getsource(method) for method in methods)
    return class_stub(f"{name}(Generic[A])", [annotated(x, is_method=False) for x in sources])


def methods(extension):
    """Return the ops of the namespace, or of one of its extensions, as methods."""
    ops = {name: op for name, op in sorted(OPS.items()) if op.is_public}
    chosen = (op for name, op in ops.items() if name.rpartition(".")[0] == extension)
    return [annotated(declaration_of(op)) for op in chosen]


def namespace_stub():
    """Return the stub of `xpdispatch.typing.Namespace`."""
    members = [
        f'"""{typing.Namespace.__doc__}"""',
        "__array_api_version__: str",
        "def __array_namespace_info__(self) -> NamespaceInfo: ...",
        *(f"{name}: _{name.title()}[A]" for name in EXTENSIONS),
        *(f"{name}: {'None' if x is None else 'float'}" for name, x in CONSTANTS.items()),
        *(f"{name}: Any" for name in (*DTYPES, BFLOAT16, *FROM_NUMPY, *OBJECTS)),
        *methods(""),
        *(f"{alias} = {name}" for alias, name in ALIASES.items()),
    ]
    extras = {"linalg": ["LinAlgError: type[Exception]"]}
    body = "\n".join(
        [
            'A = TypeVar("A", covariant=True, default=Array)\n',
            *map(generic_result, GENERIC_TYPES),
            *(
                class_stub(f"_{name.title()}(Generic[A])", extras.get(name, []) + methods(name))
                for name in EXTENSIONS
            ),
            class_stub("Namespace(Generic[A])", members),
        ]
    )
    known = {
        name: line for name, line in IMPORTS.items() if name not in (*GENERIC_TYPES, "LinAlgError")
    }
    imports = [
        *needed(known, body),
        "from typing import Generic, NamedTuple",
        "from typing_extensions import TypeVar",
        "from xpdispatch.typing._array import Array",
    ]
    return "\n".join([HEADER, *imports, "", body])


def table(header, rows):
    """Return a Markdown table."""
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def coverage_table():
    """Return how each backend computes each op."""
    routes = [coverage(load_backend(name)) for name in BACKENDS]
    rows = [
        [
            f"`{name}`",
            "yes" if OPS[name].is_primitive else "",
            *(route[name] for route in routes),
        ]
        for name in sorted(routes[0], key=lambda name: ("." in name, name))
    ]
    return table(["Op", "Primitive", *BACKENDS.values()], rows)


def departures_table():
    """Return the table of NumPy's departures from the standard."""
    rows = []
    for departure in DEPARTURES:
        result = standard_result(departure.op, *map(np.asarray, departure.example)).item()
        call = f"{departure.op}({', '.join(str(x).strip('()') for x in departure.example)})"
        rows.append([departure.when, f"`{call}`", f"`{str(result).strip('()')}`"])
    return table(["Input", "Example", "The standard's result"], rows)


def libraries_table():
    """Return the table of the other libraries' departures."""
    rows = [
        [f"`{name}`", departure.reason, note]
        for name in OF_THE_LIBRARY
        for source, note in ((OF_THE_LIBRARY, ""), (OF_ITS_NAMESPACE, "yes"))
        for departure in source.get(name, ())
    ]
    return table(["Backend", "Departure", "Gone with its plugin"], rows)


def ops_page():
    """Return docs/reference/ops.md with its generated tables brought up to date."""
    text = OPS_PAGE.read_text()
    makers = {
        "departures": departures_table,
        "libraries": libraries_table,
        "coverage": coverage_table,
    }
    for name, make in makers.items():
        start, end = f"<!-- {name}: tools/generate.py -->\n", f"<!-- end of {name} -->"
        text = text[: text.index(start)] + start + make() + text[text.index(end) :]
    return text


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text)
    NAMESPACE_STUB.write_text(namespace_stub())
    OPS_PAGE.write_text(ops_page())
