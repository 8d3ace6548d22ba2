"""The files named on the command line, or stdin."""

import logging
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from streammine.errors import SettingsError, reading_failure
from streammine.output.screen import activity
from streammine.output.text import printable

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Input:
    """One file or pipe to read."""

    name: str
    path: Path | None
    """None for stdin."""
    regular: bool
    """A regular file, which can be replayed. Anything else is a pipe of some kind."""

    def is_same_file(self, other: Path) -> bool:
        return os.path.samestat(self.path.stat() if self.path else os.fstat(0), other.stat())

    @contextmanager
    def open(self, *, wait: bool = True) -> Iterator[BinaryIO]:
        """Open it for reading. With `wait`, a named pipe waits for its first writer."""
        try:
            descriptor = os.open(self.path, os.O_RDONLY | (0 if wait else os.O_NONBLOCK)) if self.path else os.dup(0)
            with os.fdopen(descriptor, "rb") as file:
                if file.isatty():
                    log.info("Reading baskets from the keyboard, one a line, such as tea,jam. Ctrl-D ends the input.")
                yield file
        except OSError as error:
            raise reading_failure(self.name, error) from None


def find_inputs(names: Sequence[str]) -> list[Input]:
    """Look at every file before any is read, so that a wrong name is told at once. No name, or `-`, is stdin."""
    return [_find(name) for name in names or ["-"]]


def protect_inputs(inputs: Sequence[Input], catalog: Path | None, *written: Path | None) -> None:
    """Refuse to write to a file that is read. Rejects appended to their own input would be read again without end."""
    read = [*inputs, Input("the catalog", catalog, regular=True)] if catalog and catalog.exists() else inputs
    for path in written:
        if path and path.is_file() and any(each.is_same_file(path) for each in read):
            raise SettingsError(f"{path} is an input, so it cannot be written to as well")


def _find(given: str) -> Input:
    name, path = ("stdin", None) if given == "-" else (printable(given), Path(given))
    try:
        mode = (path.stat() if path else os.fstat(0)).st_mode
    except OSError as error:
        raise SettingsError(f"cannot read {name}: {error.strerror}") from None
    if stat.S_ISDIR(mode):
        raise SettingsError(f"{name} is a folder: name the files in it, as in {Path(name, '*')}")
    if path and not os.access(path, os.R_OK):
        raise SettingsError(f"cannot read {name}: Permission denied")
    return Input(name, path, stat.S_ISREG(mode))


def showing_progress(file: BinaryIO, name: str) -> AbstractContextManager[None]:
    """On a terminal, show how far a long file has been read."""
    if not sys.stderr.isatty():
        return nullcontext()
    descriptor = file.fileno()
    size = max(1, os.fstat(descriptor).st_size)
    return activity(f"Reading {name}", lambda: min(1, os.lseek(descriptor, 0, os.SEEK_CUR) / size))
