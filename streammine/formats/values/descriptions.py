"""The display names and categories that an input gives its items."""

from collections import defaultdict

from streammine.baskets import Batch
from streammine.formats.records import MAX_NAME_LENGTH
from streammine.model import tidy

_MAX_KEPT = 250_000
_Description = tuple[str, str, str]
"""A code, a name and a category."""


class Descriptions:
    """Counts the lines that sell each item under each description. The commonest wins, as stock notes are rare."""

    def __init__(self) -> None:
        self._lines: defaultdict[_Description, int] = defaultdict(int)
        self._best: dict[str, _Description] = {}
        self._changed: set[str] = set()
        self.have_differed = False
        """Whether any item has had more than one."""

    def add(self, code: str, name: str, category: str, lines: int = 1) -> None:
        description = code, name[:MAX_NAME_LENGTH], category[:MAX_NAME_LENGTH]
        self._lines[description] += lines
        best = self._best.get(code)
        self.have_differed |= best not in (None, description)
        if best is None or (best != description and self._rank(description) > self._rank(best)):
            self._best[code] = description
            self._changed.add(code)

    def tell(self, batch: Batch) -> None:
        """Put into the batch the descriptions that are new, or have changed, since the last call."""
        for code in self._changed:
            _, name, category = map(tidy, self._best[code])
            if name not in ("", code):
                batch.names[code] = name
            if category not in ("", code):
                batch.categories[code] = category
        self._changed.clear()
        if len(self._lines) > _MAX_KEPT:
            self._lines.clear()
            self._best.clear()

    def _rank(self, description: _Description) -> tuple[bool, int, _Description]:
        """Return what puts any name above none, and then the commoner above the rarer."""
        return bool(description[1]), self._lines[description], description
