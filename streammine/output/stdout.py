"""Writes to stdout in whole lines, so that none is torn whenever the process ends."""

import array
import fcntl
import os
import select
import stat
import termios
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from streammine.errors import Interrupted, StreammineError

STDOUT = 1
_LINES_AT_ONCE = 2_000
writing = threading.Lock()
"""This lock is held while a line is part-written. Take it before ending the process."""


def is_terminal() -> bool:
    return os.isatty(STDOUT)


def is_closed() -> bool:
    """Whether the reader has gone, without writing anything."""
    watch = select.poll()
    watch.register(STDOUT, 0)
    return any(event & (select.POLLERR | select.POLLHUP) for _, event in watch.poll(0))


def unread_bytes() -> int | None:
    """How much of what was written still lies in the pipe. None if stdout is not a pipe."""
    if not stat.S_ISFIFO(os.fstat(STDOUT).st_mode):
        return None
    size = array.array("i", [0])
    fcntl.ioctl(STDOUT, termios.FIONREAD, size)
    return size[0]


def write_text(lines: Iterable[str]) -> None:
    """Write lines that end in their own line breaks, many at a time."""
    lines = iter(lines)
    while text := "".join(islice(lines, _LINES_AT_ONCE)):
        write_lines(text.encode())


def write_lines(lines: bytes) -> None:
    """Write complete lines, unbuffered. Raises `Interrupted` if the reader has gone.

    A pipe takes up to PIPE_BUF bytes whole or not at all, so pieces of that size leave no torn line behind, even if
    the process is killed while it waits for a slow reader.
    """
    view = memoryview(lines)
    start = 0
    while start < len(lines):
        end = lines.rfind(b"\n", start, start + select.PIPE_BUF) + 1
        if not end:  # One line is longer than that.
            end = lines.index(b"\n", start) + 1
        with writing:
            try:
                while start < end:
                    start += _write(view[start:end])
            except StreammineError:
                _take_back(start - lines.rfind(b"\n", 0, start) - 1)
                raise


def _take_back(size: int) -> None:
    """Cut a part-written line off a file, as on a full disk, or the next run would append to it."""
    if size and stat.S_ISREG(os.fstat(STDOUT).st_mode):
        with suppress(OSError):
            os.ftruncate(STDOUT, os.lseek(STDOUT, -size, os.SEEK_CUR))


def _write(piece: memoryview) -> int:
    try:
        return os.write(STDOUT, piece)
    except BlockingIOError:  # whoever shares the descriptor has made it non-blocking
        select.select([], [STDOUT], [])
        return 0
    except (BrokenPipeError, ConnectionResetError):
        raise Interrupted from None
    except OSError as error:
        raise StreammineError(f"cannot write the output: {error.strerror}") from None
