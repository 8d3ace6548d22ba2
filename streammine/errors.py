"""The failures that users are told about in one line, with no traceback."""

import errno
import os
import tempfile
from collections.abc import Iterable
from difflib import get_close_matches


class StreammineError(Exception):
    """The work cannot go on. The message names the cause, the place and, where there is one, the way out."""

    exit_status = 1


class SettingsError(StreammineError):
    """The settings are wrong, or do not fit the input or the stored state. Starting again would not help."""

    exit_status = 2


class RepeatedSales(SettingsError):
    """An input holds earlier sales again, under receipt numbers by which they would not be known."""


class InputError(StreammineError):
    """The input cannot be read as baskets."""


class StateError(StreammineError):
    """Stored state cannot be read or written."""


class TooManyPatterns(StreammineError):
    """The thresholds let through more itemsets or rules than `max_patterns`."""


class Interrupted(Exception):
    """Mining was told to stop. The miner that raised this must not be used again."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or nothing if none is near."""
    near = get_close_matches(name, list(known), 1)
    return f": did you mean {near[0]}?" if near else ""


def reading_failure(name: str, error: OSError) -> StreammineError:
    """The error to raise for one met while reading an input. All that a reader writes is temporary files."""
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return InputError(f"cannot read {name}: {error.strerror or error}")
    return no_temporary_room(os.strerror(error.errno))


def no_temporary_room(cause: object) -> StreammineError:
    folder = tempfile.gettempdir()
    return StreammineError(f"cannot write to the temporary folder {folder}: {cause}. Make room, or set TMPDIR")
