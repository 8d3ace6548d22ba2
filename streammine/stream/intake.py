"""What happens to baskets before they are parted by segment."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from streammine.baskets import Baskets, digest_texts
from streammine.baskets.packing import PackedBaskets, pack_baskets, unpack_baskets
from streammine.stream.context import MinerContext
from streammine.stream.gathering import Gathering
from streammine.stream.keyed_lines import KeyedLines
from streammine.stream.segment import Segment
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal
from streammine.stream.state.stored import KeyedLine


class Intake:
    """Turns keyed lines into plain ones, and gathers the lines of a live feed."""

    def __init__(self, context: MinerContext) -> None:
        options = context.basket_options
        self._is_stored = context.journal is not None
        self._gap = options.gap
        self._gathering = Gathering(options.gap, options.joining.span)
        self._keyed_lines = KeyedLines()

    @property
    def holds_lines(self) -> bool:
        return len(self._gathering.held) > 0

    def take(self, baskets: Baskets) -> Baskets:
        """The baskets that are ready for their segments."""
        plain = self._keyed_lines.resolve(baskets)
        if not self._is_stored:
            self._keyed_lines.forget_changes()
        return self._gathering.take(plain)

    def take_due(self, now: float) -> Baskets:
        """The lines that have waited for long enough by the wall clock."""
        return self._gathering.take(Baskets.none(), now - self._gap)

    def forget_old(self, segments: Mapping[str | None, Segment]) -> None:
        """Forget the keyed lines of orders that have left their logs."""

        def are_known(lines: list[KeyedLine]) -> list[bool]:
            keys = digest_texts([line.receipt for line in lines])
            known = np.isin(keys, self._gathering.held.rows["key"])
            by_segment = defaultdict(list)
            for number, line in enumerate(lines):
                by_segment[line.segment].append(number)
            for name in by_segment.keys() & segments.keys():
                known[by_segment[name]] |= np.isin(keys[by_segment[name]], segments[name].log.snapshot().rows["key"])
            return list(known.tolist())

        self._keyed_lines.sweep(are_known)

    def write(self, journal: Journal) -> None:
        self._keyed_lines.write(journal)
        if self._gathering.is_unsaved:
            journal.put(stored.GATHERED_KEY, pack_baskets(self._gathering.held) if self.holds_lines else None)
            self._gathering.is_unsaved = False

    def load(self, values: Mapping[str, bytes]) -> None:
        self._keyed_lines.load(values)
        data = values.get(stored.GATHERED_KEY)
        if data:
            self._gathering.held = unpack_baskets(stored.unpack(stored.GATHERED_KEY, data, PackedBaskets))

    def adopt(self, waiting: Baskets, keyed_lines: Mapping[str, KeyedLine]) -> None:
        """Take up what an earlier format held."""
        self._keyed_lines.adopt(keyed_lines)
        self._gathering.held = waiting
        self._gathering.is_unsaved = True
