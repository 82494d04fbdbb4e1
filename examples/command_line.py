"""The options that all the training examples have, and their way of failing."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import xpdispatch
from xpdispatch.plugin import resolve_device


def make_parser(doc: str, *, steps: int, batch: int, rate: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    add, default = parser.add_argument, " (default: %(default)s)"
    add("--device", default="opencl", metavar="SPEC", help="such as numpy or opencl:gpu" + default)
    add("--compile", action="store_true", help="record the training step once, and replay it")
    add("--steps", type=positive(int), default=steps, help="batches to train on" + default)
    add("--batch", type=positive(int), default=batch, help="examples in a batch" + default)
    add("--rate", type=positive(float), default=rate, help="highest learning rate" + default)
    add("--seed", type=int, default=0, help="of the weights and of every random draw" + default)
    return parser


def positive(kind: type[int | float]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        if not 0 < (value := kind(text)) < math.inf:
            raise ValueError(text)
        return value

    convert.__name__ = f"positive {kind.__name__}"  # argparse's error shows it.
    return convert


def run(main: Callable[[Any, argparse.Namespace], None], parser: argparse.ArgumentParser) -> None:
    """Call `main(xp, options)` with the chosen device as the default. An error is one line."""
    options, name = parser.parse_intermixed_args(), Path(parser.prog).stem
    sys.stdout.reconfigure(errors="replace")  # A sample may hold what the terminal cannot show.
    try:
        device = resolve_device("--device", options.device)
        with xpdispatch.use_device(device) as xp:
            print(f"{device} ({device.name}){', compiled' if options.compile else ''}", flush=True)
            main(xp, options)
    except ModuleNotFoundError as error:
        sys.exit(f"{name}: {error.name} is missing. Run: pip install '.[opencl,examples]'")
    except (MemoryError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"{name}: " + " ".join(line.strip() for line in str(error).splitlines()))
    except KeyboardInterrupt:
        sys.exit(130)
