"""Line items that have keys of their own, such as the rows of a table whose changes are captured.

A change to such a line may name nothing but its key. So the last version of each is kept here, and a change becomes
two plain lines: one that takes the old version out of its order, and the new version.
"""

from collections.abc import Callable, Mapping

import numpy as np

from streammine.baskets import Baskets
from streammine.baskets.columns import receipt_of
from streammine.model import Basket, Operation
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal
from streammine.stream.state.stored import KeyedLine

_PREFIX = "lines/"
_SPARE_LINES = 10_000
_SPARE_ENTRIES = 500


class KeyedLines:
    """The last version of each keyed line, for as long as its order is in a log."""

    def __init__(self) -> None:
        self.lines: dict[str, KeyedLine] = {}
        self._unsaved: dict[str, KeyedLine | None] = {}
        self._entries = 0
        self._is_rewritten = False
        self._sweep_at = _SPARE_LINES

    def resolve(self, baskets: Baskets) -> Baskets:
        """The baskets, with plain lines in the place of keyed ones."""
        if not baskets.has_line_keys:
            return baskets
        undone: list[Basket] = []
        order = []
        for number, basket in enumerate(baskets):
            if basket.line_key is not None and (old := self._replace(basket.line_key, basket)):
                order.append(len(baskets) + len(undone))
                undone.append(_undoing(old, basket))
            if basket.line_key is None or basket.id:
                order.append(number)
        return Baskets.concatenate([baskets, Baskets.of(undone)])[np.array(order, np.int64)]

    def sweep(self, are_known: Callable[[list[KeyedLine]], list[bool]]) -> None:
        """Forget the lines whose orders are gone, each time that their number has doubled."""
        if len(self.lines) > self._sweep_at:
            known = are_known(list(self.lines.values()))
            self.lines = {
                key: line for (key, line), is_known in zip(self.lines.items(), known, strict=True) if is_known
            }
            self._sweep_at = 2 * len(self.lines) + _SPARE_LINES
            self._is_rewritten = True

    def write(self, journal: Journal) -> None:
        """Store the changes as one more entry, or all lines anew once the entries have piled up."""
        if self._is_rewritten or self._entries > _SPARE_ENTRIES + len(self.lines) // 100:
            for number in range(self._entries):
                journal.put(f"{_PREFIX}{number}", None)
            self._unsaved = dict(self.lines)
            self._entries = 0
        if self._unsaved:
            journal.put(f"{_PREFIX}{self._entries}", self._unsaved)
            self._entries += 1
        self.forget_changes()

    def forget_changes(self) -> None:
        self._unsaved = {}
        self._is_rewritten = False

    def load(self, values: Mapping[str, bytes]) -> None:
        while (key := f"{_PREFIX}{self._entries}") in values:
            self._take_up(stored.unpack(key, values[key], dict[str, KeyedLine | None]))
            self._entries += 1

    def adopt(self, lines: Mapping[str, KeyedLine | None]) -> None:
        """Take up lines that are not stored in this form yet."""
        self._take_up(lines)
        self._unsaved |= lines

    def _take_up(self, changes: Mapping[str, KeyedLine | None]) -> None:
        for key, line in changes.items():
            if line:
                self.lines[key] = line
            else:
                self.lines.pop(key, None)

    def _replace(self, key: str, basket: Basket) -> KeyedLine | None:
        """Keep the new version of a line, and return the old."""
        old = self.lines.get(key)
        new = None
        receipt = receipt_of(basket.till, basket.id)
        if receipt:
            quantities = basket.quantities or []
            new = KeyedLine(
                basket.segment, receipt, basket.time, basket.received, basket.items, quantities, basket.amounts
            )
        self.adopt({key: new})
        return old


def _undoing(old: KeyedLine, cause: Basket) -> Basket:
    """The line that takes out an old version, with the place in the input of the change."""
    return Basket(
        items=old.codes,
        id=old.receipt,
        time=old.time,
        segment=old.segment,
        received=cause.received if old.time else old.received,
        source=cause.source,
        number=cause.number,
        operation=Operation.ADD,
        quantities=[-quantity for quantity in old.quantities],
        amounts=old.amounts and [-amount for amount in old.amounts],
    )
