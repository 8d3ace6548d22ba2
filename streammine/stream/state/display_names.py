"""The display names and categories that came with the input. They are stored, since it is not read again."""

from collections import defaultdict
from collections.abc import Mapping
from zlib import crc32

from streammine.stream.state import stored
from streammine.stream.state.journal import Journal

MAX_NAMES = 250_000
_ENTRIES = 64
"""A new name rewrites one of so many entries."""


class LearnedNames:
    """One kind of name for each item, stored under this prefix. A catalog's win."""

    def __init__(self, prefix: str, catalog: Mapping[str, str]) -> None:
        self.known = catalog
        """It is replaced and never changed, as other threads read it."""
        self._prefix = prefix
        self._catalog = catalog
        self._entries: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._changed: set[str] = set()

    def add(self, names: Mapping[str, str]) -> None:
        new = {item: name for item, name in names.items() if self.known.get(item) != name and item not in self._catalog}
        if new and sum(map(len, self._entries.values())) < MAX_NAMES:
            self.known = {**self.known, **new}
            for item, name in new.items():
                key = f"{self._prefix}{crc32(item.encode()) % _ENTRIES}"
                self._entries[key][item] = name
                self._changed.add(key)

    def write(self, journal: Journal) -> None:
        """Put the changes into the journal."""
        for key in sorted(self._changed):
            journal.put(key, self._entries[key])
        self._changed.clear()

    def load(self, values: Mapping[str, bytes]) -> None:
        """Take up the stored names."""
        own = (key for key in values if key.startswith(self._prefix))
        self._entries |= {key: stored.unpack(key, values[key], dict[str, str]) for key in own}
        names = {item: name for entry in self._entries.values() for item, name in entry.items()}
        if names:
            self.known = {**names, **self.known}
