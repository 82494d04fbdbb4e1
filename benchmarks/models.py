"""The examples that the benchmarks train."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "examples"))  # They import each other by name.

import char_rnn
import imagenet
import layers
import trainer

__all__ = ["char_rnn", "imagenet", "layers", "trainer"]
