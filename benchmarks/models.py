"""The examples that the benchmarks run."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "examples"))  # They import each other by name.

import char_rnn
import generate
import imagenet
import layers
import llama
import trainer

__all__ = ["char_rnn", "generate", "imagenet", "layers", "llama", "trainer"]
