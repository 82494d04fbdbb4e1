"""The function that the generator pickles of release 0.1 name. No module imports this one."""

from xpdispatch._core.dispatch import get_namespace
from xpdispatch.ops.decompositions.random.draws import Generator
from xpdispatch.ops.types import Array


def _restored(key: int, counter: Array) -> Generator:
    return Generator(key, counter, get_namespace(counter))
