"""Reaching the instructions that only Hopper has.

NVIDIA's OpenCL compiler targets `sm_90`, where `wgmma` is refused, and has no option for
`sm_90a`. A program's binary is PTX text, though. So a kernel writes such instructions as
comments, and is built a second time from its binary with them and the target changed.
"""

from __future__ import annotations

import re

HOPPER_ONLY = "//hopper "
"""What starts such a comment."""


def for_hopper(binary: bytes) -> bytes:
    """Return the PTX with its commented instructions in force."""
    retargeted, count = re.subn(rb"(?m)^\.target sm_90\b", b".target sm_90a", binary)
    if count != 1 or HOPPER_ONLY.encode() not in binary:
        raise ValueError("the binary is not PTX for sm_90 that keeps its comments")
    return retargeted.replace(HOPPER_ONLY.encode(), b"")
