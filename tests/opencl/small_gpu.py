"""Runs a program under Oclgrind, and checks that it launched the kernels that it is meant to.

The arguments are the program's text and then paths of `.cl` files, which may have wildcards
and may leave out the first folders.
"""

import re
import sys
from pathlib import Path

from xpdispatch.backends import opencl
from xpdispatch.backends.opencl.runtime import Context, Kernel

MAX_ARGUMENT_BYTES = 1024
"""The least that OpenCL allows a device. Oclgrind reports it, but takes more."""


def gpu_templates(pattern="*"):
    """Return the files of the portable GPU schedule. Oclgrind cannot run the tensor cores' PTX."""
    paths = Path(opencl.__file__).parent.rglob(f"{pattern}.cl")
    left_out = r"(cpu|cpu_row|cpu_tiny|vector_math|/(tensor|quirks)/\w+)\.cl$"
    return {path for path in paths if not re.search(left_out, path.as_posix())}


def unreached(patterns, launched):
    """Return each file, and each kernel of one, that is in no launched (name, source)."""
    missing = []
    for path in sorted(set().union(*map(gpu_templates, patterns))):
        text = path.read_text()
        names = {name for name, source in launched if text.splitlines()[0] in source}
        wanted = re.findall(r"^(?:__)?kernel\s[^{;]*?void (\w+)\(", text, re.MULTILINE)
        missing += [f"{path.name}: {name}" for name in wanted if name not in names]
        missing += [path.name] * (not names and not wanted)
    return missing


def main(program, *patterns):
    import xpdispatch.opencl as xp

    assert "Oclgrind" in xp.zeros(1).device.name
    sources, launched, find, launch = {}, set(), Context.kernel, Kernel.launch

    def found(context, name, *parts, **options):
        kernel = find(context, name, *parts, **options)
        sources[kernel] = "".join(parts)
        return kernel

    def launching(kernel, label, global_size, local_size, args, *rest):
        nbytes = sum(len(arg) if isinstance(arg, bytes) else 8 for arg in args)
        assert nbytes <= MAX_ARGUMENT_BYTES, f"{label}: {nbytes} bytes of arguments"
        launched.add((kernel.name, sources.get(kernel, "")))
        return launch(kernel, label, global_size, local_size, args, *rest)

    Context.kernel, Kernel.launch = found, launching
    exec(program, {"xp": xp})
    assert not (missing := unreached(patterns, launched)), f"never launched: {missing}"


if __name__ == "__main__":
    main(*sys.argv[1:])
