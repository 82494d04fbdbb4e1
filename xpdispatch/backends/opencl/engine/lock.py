"""The one lock of the engine."""

from __future__ import annotations

import os
import threading
from typing import Final

LOCK: Final = threading.RLock()
"""Held to change a node, a storage or the waiting steps. Recording a pending op needs no lock."""

if hasattr(os, "register_at_fork"):  # The thread that held it does not exist in a child.
    os.register_at_fork(after_in_child=LOCK._at_fork_reinit)  # type: ignore[attr-defined]
