"""Run the Array API tests of scikit-learn, array-api-extra and SciPy on OpenCL arrays."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools.downstream import results
from tools.downstream.libraries import LIBRARIES
from tools.downstream.report import report
from tools.downstream.results import BASELINE, OPENCL

ROOT = Path(__file__).resolve().parents[2]
HANG_SECONDS = 600


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tools.downstream", description=__doc__)
    add = parser.add_argument
    add("libraries", nargs="*", metavar="LIBRARY", help=f"{', '.join(LIBRARIES)}; by default all")
    add("--extra", type=Path, metavar="PATH", help="array-api-extra's checkout or unpacked sdist")
    add("--results", type=Path, default=ROOT / "build" / "downstream", metavar="FOLDER")
    add("--files", nargs="+", default=[""], metavar="TEXT", help="only paths with one of these")
    add("-k", default="", metavar="EXPRESSION", help="only the tests that pytest's -k selects")
    again = parser.add_mutually_exclusive_group().add_argument
    again("--resume", action="store_true", help="keep the saved results, and run the rest")
    again("--failed", action="store_true", help="as --resume, but run the failures again")
    options = parser.parse_args()

    options.libraries = options.libraries or list(LIBRARIES)
    if unknown := [name for name in options.libraries if name not in LIBRARIES]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join(LIBRARIES)}.")
    options.extra = options.extra and options.extra.expanduser().resolve()
    if "extra" in options.libraries and not (options.extra and (options.extra / "tests").is_dir()):
        parser.error(
            "array-api-extra's wheel has no tests, so they need its source:\n"
            "    git clone https://github.com/data-apis/array-api-extra ../array-api-extra\n"
            "    make downstream ARRAY_API_EXTRA=../array-api-extra\n"
            "Or leave it out: make downstream ARGS='sklearn scipy'"
        )
    return options


def run(name, backend, options):
    """Run a library's tests on one backend, and return their results."""
    is_source = name == "extra"
    library = LIBRARIES[name](options.extra if is_source else None)
    path = (options.results / f"{name}-{backend}.jsonl").resolve()
    kept = list(results.read(path).values()) if options.resume or options.failed else []
    if options.failed and backend == OPENCL:
        kept = [result for result in kept if not result.is_failure]
    results.rewrite(path, kept)

    files = [str(file.relative_to(library.root)) for file in library.test_files()]
    files = [file for file in files if any(text in file for text in options.files)]
    command = [
        *(sys.executable, "-m", "pytest", "-q", "--tb=short", "--no-showlocals", "-r", "N"),
        *("-p", "tools.downstream.plugin", "-p", "no:cacheprovider", "--disable-warnings"),
        *(f"--xp-library={name}", f"--xp-backend={backend}", f"--xp-results={path}"),
        *(f"--rootdir={library.root}", f"--confcutdir={library.root}", "-k", options.k),
        *(() if is_source else ("-c", os.devnull)),
        *("-o", f"faulthandler_timeout={HANG_SECONDS}", "-o", "faulthandler_exit_on_timeout=true"),
        *(str(library.root / file) for file in files),
    ]
    folders = [ROOT, *([library.root / "src"] if is_source else [])]
    variables = {"SCIPY_ARRAY_API": "1", "PYTHONPATH": os.pathsep.join(map(str, folders))}
    log = path.with_suffix(".log")
    print(f"{name} on {backend}: see {log}", flush=True)
    with log.open("w") as output:
        while files:
            before = results.read(path)
            status = subprocess.call(
                command, cwd=path.parent, env=os.environ | variables, stdout=output, stderr=output
            )
            new = [result for test, result in results.read(path).items() if test not in before]
            if new and new[-1].outcome == "crashed":
                continue
            if status not in (0, 1, 5):  # All passed, some failed, none left.
                sys.exit(f"pytest ended with status {status}; see {log}")
            break
    return results.read(path)


def main():
    options = parse_arguments()
    options.results.mkdir(parents=True, exist_ok=True)
    verdicts = []
    for name in options.libraries:
        baseline = run(name, BASELINE, options) if name == "scipy" else None
        text, is_met = report(name, run(name, OPENCL, options), baseline)
        print(text, end="\n\n", flush=True)
        verdicts.append(is_met)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
