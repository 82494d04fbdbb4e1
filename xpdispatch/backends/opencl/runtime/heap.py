"""Finds objects that nothing keeps a list of."""

from __future__ import annotations

import gc
import sys
from typing import TypeVar

T = TypeVar("T")


def instances_of(kind: type[T]) -> list[T]:
    """Return every live object of a class. It walks the whole heap."""
    objects = gc.get_objects()
    # Python 3.12 counts some tuples of its own as frozen. A program's `freeze` hides modules too.
    if gc.get_freeze_count() and not any(each is sys for each in objects):
        gc.unfreeze()
        objects = gc.get_objects()
        gc.freeze()
    return [each for each in objects if type(each) is kind]
