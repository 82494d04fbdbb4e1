"""The file that holds a run's results: one line of JSON for each, and the last one counts."""

import json
from pathlib import Path
from typing import NamedTuple

OPENCL = "xpdispatch.opencl"
BASELINE = "array_api_strict"


class Result(NamedTuple):
    """How one test went on one backend.

    Attributes:
        outcome: "passed", "failed", "skipped", "xfailed", or "crashed" if it never ended.
        cpu_only: Whether SciPy marks it as going through the host.
        fallbacks: The ops that xpdispatch ran on the host.
    """

    test: str
    outcome: str
    cause: str = ""
    cpu_only: bool = False
    fallbacks: tuple[str, ...] = ()

    @property
    def is_failure(self) -> bool:
        """Whether the test ran and did not pass, against its library's expectation."""
        return self.outcome in ("failed", "crashed")


def read(path: Path) -> dict[str, Result]:
    """Return the latest result of each test; none if there is no file."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {result.test: result for result in (Result(*json.loads(line)) for line in lines)}


def append(path: Path, result: Result) -> None:
    """Save a result at once, so that it outlives a crash."""
    with path.open("a") as file:
        print(json.dumps(result), file=file)


def rewrite(path: Path, kept: list[Result]) -> None:
    """Forget every result but these."""
    path.write_text("".join(json.dumps(result) + "\n" for result in kept))
