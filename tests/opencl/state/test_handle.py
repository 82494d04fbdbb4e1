"""The layers under the public type know only its base, and still make the public type."""

import re
from pathlib import Path

import xpdispatch.opencl as xp
from xpdispatch.backends import opencl


def test_every_way_to_make_an_array_gives_the_public_type():
    x = xp.asarray([[1.0, 2.0]])
    for _ in range(2):  # The second call of an op takes its short path.
        results = [x, x + x, 2 * x, -x, x[0], x[0, 0], x[:0], x[[0]], x @ x.T, xp.empty(1)]
        assert {*map(type, results)} == {xp.Array}


def test_no_module_compares_an_arrays_type_with_the_base():
    for path in Path(opencl.__file__).parent.rglob("*.py"):
        text = path.read_text()
        if "state.handle import Array" in text:
            assert not re.findall(r"(?:\)|__) is (?:not )?Array\b", text), path
