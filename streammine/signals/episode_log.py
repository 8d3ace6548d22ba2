"""The episodes of one window as they open and close, and the signals that say so.

         dormant
          ▲   │ wake
          │   ▼
open ──▶ standing ──▶ close ──▶ ended ──▶ forget_before
  │         │           │
  │         │           └─ queues an `over`
  │         └─ `stories` gives its figures so far, from its running totals and its estimate
  └─ queues its signal, which `take_signals` hands to the next tick
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

from msgspec import Struct, structs

from streammine.mining.arrays import Records
from streammine.model import Ending, Signal, SignalStory, SubstituteSales
from streammine.signals.dormant import DormantStops
from streammine.signals.episodes import Episode, Items, Odometer, SignalState
from streammine.signals.money import Revenue, stated
from streammine.signals.running_totals import SignalTotals

_MAX_CLOSED_STORIES = 100


class Closing(Struct):
    """What an `over` says that its signal did not."""

    count: int
    expected: float
    until: str | int
    end: str | int
    revenue: Revenue | None = None


@dataclass(frozen=True, eq=False)
class _Stories:
    """A log's stories at one tick. Those of dormant stops are made only if they are read, which any thread may do."""

    others: tuple[SignalStory, ...]
    dormant: Records
    odometer: Odometer
    new_baskets: int
    """How many have come since the odometer's reading."""

    def __iter__(self) -> Iterator[SignalStory]:
        return iter(self._all)

    @cached_property
    def _all(self) -> tuple[SignalStory, ...]:
        episodes = (stop.at(self.odometer) for stop in self.dormant["stop"] if stop.episode.signal)
        closed = (story for story in self.others if story.over)
        standing = (story for story in self.others if not story.over)
        return *closed, *map(self._story, episodes), *standing

    def _story(self, episode: Episode) -> SignalStory:
        assert episode.signal and episode.estimate
        expected = episode.estimate.expected + self.new_baskets * episode.estimate.per_basket
        figures = _stated(episode, episode.expired_count, expected, episode.expired_money)
        return SignalStory(structs.replace(episode.signal, **figures))


@dataclass
class EpisodeLog:
    """A `SignalState` and its dormant stops, with what is kept beside it only to save work."""

    state: SignalState
    dormant: DormantStops = field(default_factory=DormantStops)
    is_unsaved: bool = False
    tested: dict[tuple[object, ...], float] = field(default_factory=dict)
    """The item candidates of the last evaluation, each with the lowest LLR that it has had since it was tested."""
    seen_when_estimated: int | None = None
    """How many baskets had been seen when the standing episodes got their estimates."""
    totals: dict[tuple[Items, float], SignalTotals] = field(default_factory=dict)
    """Those of the standing episodes that have a signal, by `Episode.key`."""

    def __post_init__(self) -> None:
        self._keep(self.state.episodes)

    @property
    def standing(self) -> list[Episode]:
        """The episodes that stand, but for the dormant ones."""
        return [episode for episode in self.state.episodes if not episode.ending]

    @property
    def has_standing(self) -> bool:
        return bool(self.dormant or self.standing)

    @property
    def has_substitutes(self) -> bool:
        return any(episode.signal and episode.signal.substitutes for episode in self.standing)

    def episodes_of(self, items: Items) -> list[Episode]:
        """All the episodes of an item or a pair, a dormant one included."""
        episodes = self._by_items.get(items, [])
        stop = self.dormant.by_item.get(items[0]) if len(items) == 1 else None
        return [*episodes, stop.episode] if stop else episodes

    def open(self, episode: Episode) -> None:
        """Add the episode, and queue its signal if it has one."""
        episode.number = self.state.opened
        self.state.opened += 1
        self.state.episodes.append(episode)
        self._by_items.setdefault(episode.items, []).append(episode)
        if episode.signal:
            self.state.pending.append(episode.signal)
        self.is_unsaved = True

    def close(self, episode: Episode, ending: Ending, until: float, over: Closing) -> None:
        """End the episode, and queue an `over` if it had a signal."""
        episode.ending = ending
        episode.until = until
        self.is_unsaved = True
        signal = episode.signal
        if signal:
            fields = _stated(episode, over.count, over.expected, over.revenue) | {"until": over.until, "end": over.end}
            fields["substitutes"] = None if ending == "withdrawn" else self._substitutes(episode, over.expected, until)
            self.state.pending.append(structs.replace(signal, kind="over", was=signal.kind, reason=ending, **fields))
        self.totals.pop(episode.key, None)

    def idle_stops(self, start: float) -> list[Episode]:
        """The items' stops from before this stamp that have nothing to count, and whose estimates are up to date."""

        def is_idle(stop: Episode) -> bool:
            totals = self.totals.get(stop.key)
            if totals and totals.has_orders:
                return False
            is_estimated = stop.estimate and stop.estimate.until == self.state.odometer.until
            return not stop.signal or bool(is_estimated and not stop.signal.substitutes)

        old = (each for each in self.standing if each.kind == "stopped" and each.since < start and len(each.items) == 1)
        by_item = {stop.items[0]: stop for stop in old if is_idle(stop)}  # Two miners may have reported one item.
        return [stop for item, stop in by_item.items() if item not in self.dormant.by_item]

    def make_dormant(self, stops: Sequence[Episode]) -> None:
        """Set these idle stops aside, each with its signal as it was said."""
        if not stops:
            return
        stories = {story.signal.identity: story for story in self.state.stories}
        for stop in stops:
            self.totals.pop(stop.key, None)
            if stop.signal and stop.signal.identity in stories:
                stop.signal = stories.pop(stop.signal.identity).signal
        self.state.stories = tuple(stories.values())
        gone = set(map(id, stops))
        self._keep([episode for episode in self.state.episodes if id(episode) not in gone])
        self.dormant.add(stops, self.state.odometer)
        self.is_unsaved = True

    def wake(self, items: Iterable[str]) -> list[Episode]:
        """Make the dormant stops of any of these items ordinary standing episodes again, and return them."""
        stops = self.dormant.take(items, self.state.odometer)
        if stops:
            self.take_up(stops)
        return stops

    def take_up(self, stops: Sequence[Episode]) -> None:
        """Follow stops that have been dormant, each in its old place among the episodes."""
        pending = {signal.identity for signal in self.state.pending}
        said = (stop.signal for stop in stops if stop.signal and stop.signal.identity not in pending)
        self.state.stories += tuple(map(SignalStory, said))
        self._keep(sorted([*stops, *self.state.episodes], key=attrgetter("number")))
        self.is_unsaved = True

    def running_totals(self, *, is_pooled: bool) -> list[SignalTotals]:
        """The totals of each standing signal and of its substitutes. New ones are empty."""
        for episode in self.standing:
            if episode.signal and episode.key not in self.totals:
                has_money = episode.basket_amount is not None
                totals = SignalTotals(episode.items, episode.counted_from, is_pooled=is_pooled, has_money=has_money)
                self.totals[episode.key] = totals
                for each in episode.signal.substitutes or ():
                    since, _ = episode.expired_substitutes.get(each.item, (episode.since, 0))
                    totals.substitutes[each.item] = SignalTotals(
                        (each.item,), since, is_pooled=is_pooled, has_money=False
                    )
        return [each for totals in self.totals.values() for each in totals.with_substitutes()]

    def expire(self, start: float) -> None:
        """Store the sums of the sales that have left a window which now starts here."""
        for episode, totals in self._with_totals():
            expired = totals.take_before(start)
            if expired:
                count, revenue = expired
                episode.expired_count += count
                episode.expired_money += revenue
                episode.expired_until = start
                self.is_unsaved = True
            for item, its_totals in totals.substitutes.items():
                expired = its_totals.take_before(start)
                if expired:
                    _, count = episode.expired_substitutes.get(item, (0, 0))
                    episode.expired_substitutes[item] = start, count + expired[0]
                    self.is_unsaved = True

    def end_stops_with_sales(self, seen: int, label: Callable[[float], str | int], end: float) -> None:
        """Close each stop whose totals have a sale, without waiting for an evaluation."""
        for episode, totals in self._with_totals():
            if episode.kind == "stopped" and totals.baskets.count:
                count, expected = self._figures(episode, seen)
                first_sale = totals.baskets.first()
                now = label(max(end, math.floor(first_sale) + 1))
                if first_sale < episode.found_at:
                    over = Closing(count, expected, now, now, self._revenue(episode))
                    self.close(episode, "withdrawn", episode.since, over)
                else:
                    over = Closing(0, expected, label(first_sale), now, self._revenue(episode, first_sale))
                    self.close(episode, "back", first_sale, over)

    def stories(self, seen: int) -> Iterable[SignalStory]:
        """The stories, in which those that stand have their figures up to now. They can be read at any later time."""
        stories = self._followed_stories(seen)
        if not self.dormant:
            return stories
        return _Stories(stories, self.dormant.rows, self.state.odometer, self._new_baskets(seen))

    def _followed_stories(self, seen: int) -> tuple[SignalStory, ...]:
        current = {}
        for episode, _ in self._with_totals():
            assert episode.signal
            count, expected = self._figures(episode, seen)
            figures = _stated(episode, count, expected, self._revenue(episode))
            current[episode.signal.identity] = figures | {"substitutes": self._substitutes(episode, expected)}
        if not current:
            return self.state.stories
        return tuple(
            story
            if story.over
            else SignalStory(structs.replace(story.signal, **current.get(story.signal.identity, {})))
            for story in self.state.stories
        )

    def _with_totals(self) -> list[tuple[Episode, SignalTotals]]:
        standing = self.standing if self.totals else ()
        return [
            (episode, self.totals[episode.key]) for episode in standing if episode.signal and episode.key in self.totals
        ]

    def _figures(self, episode: Episode, seen: int | None) -> tuple[int, float]:
        """The count and the expected sales of a standing episode, as far as they are known without an evaluation."""
        totals = self.totals.get(episode.key)
        said = episode.signal
        count = said.count if said else 0
        if totals:
            count = episode.expired_count + totals.baskets.count
        if not episode.estimate:
            return count, said.expected if said else 0.0
        return count, episode.estimate.expected + self._new_baskets(seen) * episode.estimate.per_basket

    def _new_baskets(self, seen: int | None) -> int:
        """How many have come since the estimates were made."""
        return 0 if seen is None or self.seen_when_estimated is None else max(0, seen - self.seen_when_estimated)

    def _substitutes(
        self, episode: Episode, expected: float, until: float = math.inf
    ) -> tuple[SubstituteSales, ...] | None:
        """The substitutes with their sales so far. What is expected of them grows as that of the stopped item does."""
        said = episode.signal
        totals = self.totals.get(episode.key)
        if not (said and said.substitutes and totals):
            return None
        current = []
        for each in said.substitutes:
            _, expired = episode.expired_substitutes.get(each.item, (0, 0))
            count, _ = totals.substitutes[each.item].baskets.before(until)
            its_expected = round(each.expected * expected / said.expected, 1)
            current.append(structs.replace(each, count=expired + count, expected=its_expected))
        return tuple(current)

    def _revenue(self, episode: Episode, until: float = math.inf) -> Revenue | None:
        """The money of a standing episode so far, or up to a position, if its totals know it."""
        totals = self.totals.get(episode.key)
        if not (totals and totals.money):
            return None
        _, revenue = totals.money.before(until)
        return episode.expired_money + revenue

    def copy_reported(self, episodes: Iterable[Episode]) -> None:
        """Copy the episodes that another miner has reported, without their signals, in case the two miners part."""
        for episode in episodes:
            if episode.signal and all(each.since != episode.since for each in self.episodes_of(episode.items)):
                self.open(structs.replace(episode, signal=None))

    def forget_before(self, stamp: float) -> None:
        """Drop the episodes that had ended by this stamp."""
        kept = [episode for episode in self.state.episodes if not episode.ending or episode.until > stamp]
        if len(kept) < len(self.state.episodes):
            self._keep(kept)
            self.is_unsaved = True

    def withdraw_after(self, stamp: float, end: str | int) -> None:
        """Withdraw what was found after this stamp, since the window has gone back or is gone."""
        self.wake(self.dormant.by_item)
        for episode in self.standing:
            if episode.found_at > stamp:
                over = Closing(*self._figures(episode, None), end, end, self._revenue(episode))
                self.close(episode, "withdrawn", episode.since, over)
        self.totals.clear()
        self._keep([episode for episode in self.state.episodes if episode.found_at <= stamp])
        self.state.evaluated_until = None
        self.is_unsaved = True

    def take_signals(self, tick: int) -> list[Signal]:
        """Return the pending signals as part of this tick, and add them to the stories."""
        if not self.state.pending:
            return []
        # In a long backlog, a stop may have gone dormant before it was said.
        unsaid = self.wake(signal.items[0] for signal in self.state.pending if signal.kind == "stopped")
        signals = [structs.replace(signal, tick=tick) for signal in self.state.pending]
        stories = as_stories(signals, self.state.stories)
        closed = [story for story in stories if story.over][-_MAX_CLOSED_STORIES:]
        self.state.stories = (*closed, *(story for story in stories if not story.over))
        self.state.pending = []
        self.is_unsaved = True
        self.make_dormant(unsaid)
        return signals

    def _keep(self, episodes: list[Episode]) -> None:
        self.state.episodes = episodes
        self._by_items: dict[Items, list[Episode]] = {}
        for episode in episodes:
            self._by_items.setdefault(episode.items, []).append(episode)


def _stated(episode: Episode, count: int, expected: float, revenue: Revenue | None) -> dict[str, Any]:
    """The fields of a signal that hold these figures."""
    return {"count": count, "expected": round(expected, 1), **stated(revenue, episode.basket_amount, count, expected)}


def as_stories(signals: Iterable[Signal], earlier: Iterable[SignalStory] = ()) -> list[SignalStory]:
    """The earlier stories and these signals, each joined with its `over`. The last to change comes last."""
    stories = {story.signal.identity: story for story in earlier}
    for signal in signals:
        if not signal.was:
            stories[signal.identity] = SignalStory(signal)
        elif opening := stories.pop(structs.replace(signal, kind=signal.was, was=None).identity, None):
            stories[opening.signal.identity] = SignalStory(opening.signal, signal)
    return list(stories.values())
