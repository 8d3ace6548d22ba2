"""The stops of items that have left the window. A feed of ever new codes has thousands, so no tick visits them.

Nothing can happen to such a stop until its item is on a receipt again, or it has stood long enough. Until then its
expected sales grow at its own fixed rate with the window's exposure, which one *odometer* adds up for them all:

>>> dormant = DormantStops()
>>> tea = Episode(("tea",), "stopped", 400, 550, 0, 0.1, None, estimate=Estimate(90, 1_400, rate=0.1, per_basket=0.2))
>>> dormant.add([tea], Odometer(exposure=5_000, until=1_400, per_basket=2))
>>> (tea,) = dormant.take(["tea", "jam"], Odometer(exposure=5_600, until=1_700, per_basket=2))
>>> tea.estimate
Estimate(expected=150.0, until=1700, rate=0.1, per_basket=0.2)
"""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct, structs

from streammine.mining.arrays import Records
from streammine.signals.episodes import Episode, Estimate, Odometer

_ROW = np.dtype([("stop", object), ("since", "f8"), ("found_at", "f8"), ("found_time", "f8")])


class DormantStop(Struct, frozen=True, array_like=True, gc=False):
    """A stop as it was when the odometer showed this exposure."""

    episode: Episode
    exposure: float

    @property
    def item(self) -> str:
        return self.episode.items[0]

    def at(self, odometer: Odometer) -> Episode:
        """A copy of the episode, with its estimate at this later reading."""
        estimate = self.episode.estimate
        if estimate:
            expected = estimate.expected + estimate.rate * (odometer.exposure - self.exposure)
            estimate = Estimate(expected, odometer.until, estimate.rate, estimate.rate * odometer.per_basket)
        return structs.replace(self.episode, estimate=estimate)


class DormantStops:
    """Those of one log, and which of them are not as they were stored."""

    def __init__(self) -> None:
        self.by_item: dict[str, DormantStop] = {}
        self.rows: Records = np.zeros(0, _ROW)
        """The same stops with their dates. It is replaced and never changed, so a tick may hold on to it."""
        self._unsaved: set[str] = set()
        self._taken_since_saved: set[str] = set()

    def __len__(self) -> int:
        return len(self.by_item)

    def add(self, episodes: Sequence[Episode], odometer: Odometer) -> None:
        """Add stops whose estimates run up to this reading."""
        stops = [DormantStop(episode, odometer.exposure) for episode in episodes]
        rows = [(stop, stop.episode.since, stop.episode.found_at, stop.episode.found_time) for stop in stops]
        self.rows = np.append(self.rows, np.array(rows, _ROW))
        self.by_item |= {stop.item: stop for stop in stops}
        self._unsaved.update(stop.item for stop in stops)

    def take(self, items: Iterable[str], odometer: Odometer) -> list[Episode]:
        """Remove the stops of any of these items, and return them in order, with their estimates at this reading."""
        wanted = self.by_item.keys() & items
        if not wanted:
            return []
        is_wanted = np.fromiter(map(wanted.__contains__, self.by_item), np.bool_, len(self))
        stops = self.rows["stop"][is_wanted]
        self.rows = self.rows[~is_wanted]
        for item in wanted:
            del self.by_item[item]
        self._taken_since_saved |= wanted - self._unsaved
        self._unsaved -= wanted
        return [stop.at(odometer) for stop in stops]

    def take_changes(self) -> dict[str, DormantStop | None]:
        """By item, the stops that have been added since the last call, and None for those that have gone."""
        changes = {item: self.by_item.get(item) for item in sorted(self._taken_since_saved | self._unsaved)}
        self._taken_since_saved.clear()
        self._unsaved.clear()
        return changes
