"""The command line."""

import atexit
import gc
import mmap
import os
import platform
import signal
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from streammine import allocator

_LARGEST_LIBRARY_BYTES = 256 << 20


class _WithoutUnused(Loader):
    """Hides what no command needs. Wherever they are installed, Arrow loads pandas, and Numba the others."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in ("pandas", "coverage", "scipy") else None

    def exec_module(self, module: ModuleType) -> None:
        """Only loading one fails. Spark asks whether they exist, and expects no error from that."""
        raise ModuleNotFoundError(name=module.__name__)


def main() -> None:
    """Set the process up, which must come before the slow imports, and run the command."""
    if platform.system() == "Windows":
        sys.exit("streammine needs Linux or macOS. On Windows, run it under WSL or in its container.")
    # Until a command starts its task there is nothing to wind down, and a signal should leave no traceback.
    runs_until_stopped = sys.argv[1:2] in (["run"], ["demo"])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os._exit(0 if runs_until_stopped else 128 + number))
    _tune_allocators(allocator.Keep.LITTLE if runs_until_stopped else allocator.Keep.MUCH)
    _quicken_start()
    sys.meta_path.insert(0, _WithoutUnused())
    try:
        from streammine.cli.app import app

        app(prog_name="streammine")
    except Exception as error:
        if _has_memory_left():
            raise
        print(f"error: out of memory ({type(error).__name__}): allow the process more", file=sys.stderr, flush=True)
        os._exit(1)


def _has_memory_left() -> bool:
    """A library or a thread that finds no room fails with an error of its own, and not with `MemoryError`."""
    try:
        mmap.mmap(-1, _LARGEST_LIBRARY_BYTES, flags=mmap.MAP_PRIVATE).close()
    except (OSError, MemoryError):
        return False
    return True


def _quicken_start() -> None:
    """Leave out work that a short command would notice. Call it before NumPy loads."""
    gc.set_threshold(500_000)  # Imports make many objects and no garbage.
    atexit.register(gc.freeze)  # Nor is any worth collecting at the end.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # It would search every installed package for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads spin as they start, and are never used.


def _tune_allocators(amount: allocator.Keep) -> None:
    """Call it before NumPy loads."""
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # Scratch arrays count on unwritten pages being free.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    allocator.take_over(amount)
