"""Our ops refuse a masked array, whose hidden elements they would compute with."""

import numpy as np
import pytest

import xpdispatch.numpy as xp
from tests.core.nn_cases import CASES

MASKED = np.ma.array([0.25, 0.75], mask=[False, True])


def refused(name):
    return pytest.raises(TypeError, match=rf"{name}.*: a masked array would lose its mask")


@pytest.mark.parametrize("case", {case.name: case for case in CASES}.values(), ids=str)
def test_each_argument_of_nn(case):
    args, grad = case.arrays()
    for place in (i for i, arg in enumerate(args) if isinstance(arg, np.ndarray)):
        masked = [*args[:place], np.ma.array(args[place]), *args[place + 1 :]]
        with refused(case.name):
            case.forward("numpy", masked)
        with refused(case.name):
            case.backward("numpy", grad, masked)
    with refused(case.name):
        case.backward("numpy", np.ma.array(grad), args)


@pytest.mark.parametrize("name", xp.special.__all__)
def test_special(name):
    with refused(name):
        getattr(xp.special, name)(*[2] * (name in ("polygamma", "xlogy")), MASKED)


@pytest.mark.parametrize(
    "call",
    [
        "nn.scatter_add(np.ones(2), 0, np.arange(2), x)",
        "linalg.pinv(x[None])",
        "linalg.eigvals(x[None, 1:])",
        "rng.normal(x)",
        "rng.uniform(0, x)",
        "rng.integers(x.astype(int) + 2)",
        "rng.choice(x)",
        "rng.choice(2, p=x)",
        "rng.permutation(x)",
    ],
)
def test_other_ops(call):
    names = {**vars(xp), "np": np, "x": MASKED, "rng": xp.random.default_rng(0)}
    with refused(call.partition("(")[0].partition(".")[2]):
        eval(call, names)


def test_as_an_operand_of_another_backends_decomposition(toy):
    x = toy.asarray([1.0, 2.0])
    with refused("hypot"):
        toy.hypot(x, MASKED)
    with refused("quantile"):
        toy.quantile(x, MASKED)
