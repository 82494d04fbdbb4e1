"""Finds objects that nothing keeps a list of."""

from __future__ import annotations

import gc
from typing import TypeVar

T = TypeVar("T")


def instances_of(kind: type[T]) -> list[T]:
    """Return every live object of a class. It walks the whole heap."""
    is_frozen = gc.get_freeze_count() > 0
    gc.unfreeze()
    found = [each for each in gc.get_objects() if type(each) is kind]
    if is_frozen:
        gc.freeze()
    return found
