"""Compiling the kernels that a job needs, on several cores, the first time that a machine runs it."""

import gc
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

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
    unused = {"window", "ledger", "companions"} if not window else set()
    if not (parts := not_compiled(part for part in PARTS if part not in unused and (signals or part != "signals"))):
        return
    log.info("Compiling the miner for this machine, which takes some seconds. Later starts are quick.")
    with ExitStack() as stack:
        stack.enter_context(activity("Compiling"))
        helpers = min(usable_cores() - 1, len(parts) - 1, _MOST_HELPERS) if own_folder() else 0
        for number in range(helpers):
            stack.enter_context(_helper(parts[:0:-1][number::helpers]))
        _compile(parts)


def _compile(parts: Sequence[str]) -> None:
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # The compiler makes millions of objects.
    try:
        warm_up(parts)
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _helper(parts: Sequence[str]) -> Iterator[None]:
    """A process that puts these parts in the cache. Should it fail, they are simply compiled here."""
    command = [sys.executable, "-P", "-m", __name__, *parts]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with ExitStack() as stack:
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            stack.enter_context(
                subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            )
        yield


if __name__ == "__main__":
    # A helper ends when its stdin does, so it never outlives the command, however that ends.
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    _compile(sys.argv[1:])
    os._exit(0)
