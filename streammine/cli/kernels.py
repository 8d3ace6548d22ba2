"""Compiles the kernels that a job needs, the first time that a machine runs it.

This process compiles the parts of `stream/warmup.py` in order. On spare cores, helper processes work through the same
list from its end, so that the later parts are already in the cache when this one reaches them.
"""

import gc
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from streammine.cores import usable_cores
from streammine.mining.jit.cache import own_folder
from streammine.output.screen import activity
from streammine.stream.warmup import PARTS, not_compiled, warm_up

log = logging.getLogger(__name__)

_MOST_HELPERS = 3
"""Each takes about 200 MB."""
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def compile_kernels(*, window: bool = False, signals: bool = False) -> None:
    """Compile what mining once needs, or what a daemon does. A compiled kernel is loaded when it is first called."""
    unused = set() if window else {"window", "ledger", "companions", "shoppers"}
    if not signals:
        unused.add("signals")
    parts = not_compiled(part for part in PARTS if part not in unused)
    if not parts:
        return
    log.info("Compiling the miner for this machine, which takes some seconds. Later starts are quick.")
    from_the_end = list(reversed(parts[1:]))
    helpers = min(usable_cores() - 1, len(from_the_end), _MOST_HELPERS) if own_folder() else 0
    with activity("Compiling"), ExitStack() as running:
        for number in range(helpers):
            with suppress(OSError):  # Its parts are then simply compiled here.
                running.enter_context(_start_helper(from_the_end[number::helpers]))
        _compile(parts)


def _compile(parts: Sequence[str]) -> None:
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # The compiler makes millions of objects.
    try:
        warm_up(parts)
    finally:
        gc.set_threshold(*thresholds)


def _start_helper(parts: Sequence[str]) -> subprocess.Popen[bytes]:
    """Start a process that puts these parts in the cache."""
    return start_module(__name__, parts, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def start_module(
    module: str, arguments: Sequence[str], variables: Mapping[str, str] | None = None, **streams: Any
) -> subprocess.Popen[bytes]:
    """Run a module in another Python, which imports from where this one does and not from the working folder."""
    environment = {**os.environ, **(variables or {}), "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-P", "-m", module, *arguments], env=environment, **streams)


def _exit_when_stdin_ends() -> None:
    """So a helper never outlives the command, however that ends."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_when_stdin_ends, daemon=True).start()
    _compile(sys.argv[1:])
    os._exit(0)
