"""The display names that came with the input. They are stored, since an input that has been read is not read again."""

from collections import defaultdict
from collections.abc import Mapping
from zlib import crc32

from streammine.stream.context import MinerContext
from streammine.stream.state import stored

MAX_NAMES = 250_000
_PREFIX = "names/"
_ENTRIES = 64
"""A new name rewrites one of so many entries."""


class LearnedNames:
    """Adds names to the context's `display_names`, where a catalog's win."""

    def __init__(self, context: MinerContext) -> None:
        self._context = context
        self._catalog = context.display_names
        self._entries: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._changed: set[str] = set()

    def add(self, names: Mapping[str, str]) -> None:
        known = self._context.display_names
        new = {item: name for item, name in names.items() if known.get(item) != name and item not in self._catalog}
        if new and sum(map(len, self._entries.values())) < MAX_NAMES:
            self._context.display_names = {**known, **new}  # A copy, as other threads read the one before.
            for item, name in new.items():
                self._changed.add(key := f"{_PREFIX}{crc32(item.encode()) % _ENTRIES}")
                self._entries[key][item] = name

    def write(self) -> None:
        """Put the changes into the journal."""
        assert self._context.journal
        for key in sorted(self._changed):
            self._context.journal.put(key, self._entries[key])
        self._changed.clear()

    def load(self, values: Mapping[str, bytes]) -> None:
        """Take up the stored names."""
        self._entries |= {
            key: stored.unpack(key, values[key], dict[str, str]) for key in values if key.startswith(_PREFIX)
        }
        if names := {item: name for entry in self._entries.values() for item, name in entry.items()}:
            self._context.display_names = {**names, **self._context.display_names}
