"""Tells glibc how much freed memory to keep. Only the command does so: the Python API leaves its host alone."""

import ctypes
import platform
from enum import Enum

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_glibc: ctypes.CDLL | None = None


class Keep(Enum):
    """In MiB: the largest array that is kept for reuse, and how much is kept in all. Fresh pages are slow to get."""

    LITTLE = (1, 4)
    """For a daemon, whose window would otherwise take three times its size."""
    SOME = (8, 64)
    """For a backlog or a replay."""
    MUCH = (32, 256)
    """For a command that soon ends."""


def take_over(amount: Keep) -> None:
    """Make `keep` take effect in this process. Call it before NumPy loads."""
    global _glibc
    if platform.libc_ver()[0] == "glibc":
        _glibc = ctypes.CDLL(None)
        _glibc.mallopt(_M_ARENA_MAX, 1)  # or each thread that has served a request keeps its own freed memory
        keep(amount)


def keep(amount: Keep) -> None:
    """Keep so much from now on, and give back what is free now."""
    if _glibc:
        largest, in_all = amount.value
        _glibc.mallopt(_M_MMAP_THRESHOLD, largest << 20)
        _glibc.mallopt(_M_TRIM_THRESHOLD, in_all << 20)
        _glibc.malloc_trim(0)
