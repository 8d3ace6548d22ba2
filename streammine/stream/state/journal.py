"""Keeps a key-value store in step with a miner. See `stored` for the format.

Kafka takes records of up to 1 MB, so a long value is cut into parts. Parts that it no longer needs are deleted:

>>> from random import randbytes
>>> journal = Journal()
>>> journal.put("log/7", randbytes(1_000_000))
>>> list(journal.take_changes())
['log/7', 'log/7+1', 'log/7+2']
>>> journal.put("log/7", "short")
>>> {key: "delete" if data is None else "write" for key, data in journal.take_changes().items()}
{'log/7': 'write', 'log/7+1': 'delete', 'log/7+2': 'delete'}
"""

import math
import re
from collections.abc import Mapping

from streammine.errors import StateError
from streammine.stream.state import stored

_ENTRY_BYTES = 480_000
_CONTINUATION = re.compile(r"(.*)\+(\d+)", re.DOTALL)


class Journal:
    """The entries that have changed since they were last taken."""

    def __init__(self) -> None:
        self._changes: dict[str, bytes | None] = {}
        self._parts: dict[str, int] = {}
        """How many parts each stored value has, if more than one."""

    def put(self, key: str, value: object) -> None:
        """Store the value under the key. None deletes the entry."""
        data = b"" if value is None else stored.pack(value)
        parts = math.ceil(len(data) / _ENTRY_BYTES)
        parts_before = self._parts.pop(key, 1)
        for part in range(max(parts, parts_before)):
            piece = data[part * _ENTRY_BYTES : (part + 1) * _ENTRY_BYTES]
            self._changes[f"{key}+{part}" if part else key] = piece or None
        if parts > 1:
            self._parts[key] = parts

    def take_changes(self) -> dict[str, bytes | None]:
        changes = self._changes
        self._changes = {}
        return changes

    def open(self, entries: Mapping[str, bytes]) -> dict[str, bytes]:
        """The stored values by key, each joined from its parts. Raises `StateError` for a format that is too new."""
        if not entries:
            return {}
        values = {key: data for key, data in entries.items() if not _CONTINUATION.fullmatch(key)}
        for key in values:
            part = 1
            while f"{key}+{part}" in entries:
                values[key] += entries[f"{key}+{part}"]
                part += 1
                self._parts[key] = part
        if stored.FEED_KEY not in values:
            raise StateError(f"the stored state is damaged: its entry {stored.FEED_KEY!r} is missing")
        version = stored.unpack(stored.FEED_KEY, values[stored.FEED_KEY], stored.Versioned).version
        if version > stored.FORMAT_VERSION:
            raise StateError(
                f"the state is in format {version}, from a newer release; this one reads up to {stored.FORMAT_VERSION}"
            )
        return values
