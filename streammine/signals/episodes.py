"""What is kept from one evaluation to the next: episodes, and the signals that report them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, structs

from streammine.model import Ending, Signal, SignalKind, SignalStory, StandIn
from streammine.signals.money import Taken, stated
from streammine.signals.trail import Trail

_MAX_CLOSED_STORIES = 100
_STORED_NAMES = {
    "baseline_rate": "usual_rate",
    "past_candidates": "precedents",
    "evaluated_until": "looked_until",
    "pending": "unsaid",
}
"""The fields that have another name in the stored format."""

Items = tuple[str, ...]
"""One item, or the two of a pair in order."""


class Estimate(Struct, array_like=True):
    """An episode's expected sales up to a stamp, and how they grow for each unit of exposure and for each basket."""

    expected: float
    until: float
    rate: float
    per_basket: float


class Episode(Struct, omit_defaults=True, rename=_STORED_NAMES):
    """A confirmed change. `since`, `found_at` and `until` are stamps."""

    items: Items
    kind: SignalKind
    since: float
    found_at: float
    count: int
    """What was sold from `since` to `found_at`."""
    baseline_rate: float
    signal: Signal | None
    """None if it was not reported, since other signals said as much."""
    ending: Ending | None = None
    until: float = 0.0
    found_time: float | None = None
    """The time at which it was found, if the baskets have times."""
    estimate: Estimate | None = None
    sealed_until: float | None = None
    sealed_count: int = 0
    """The sales up to `sealed_until`, which have left the window."""
    sealed_stand_ins: dict[str, tuple[float, int]] = {}
    """The same two for each of its signal's substitutes."""
    sealed_money: Taken = Taken()
    basket_amount: float | None = None
    """What its items took for each basket before it, in hundredths. None if there is no money."""

    @property
    def counted_from(self) -> float:
        """The stamp from which its sales can still be counted in the window."""
        return self.since if self.sealed_until is None else self.sealed_until


class PastCandidate(Struct, array_like=True):
    """The times between which sales seemed up (+1) or down (-1), whether or not that became a signal."""

    items: Items
    sign: int
    since: float
    until: float


class SignalState(Struct, omit_defaults=True, rename=_STORED_NAMES):
    """The stored state of one segment's signals, or of the chain-wide ones."""

    segment: str | None = None
    episodes: list[Episode] = []
    past_candidates: list[PastCandidate] = []
    """Kept only where the window is too short to show last week. See `routines`."""
    first_time: float | None = None
    """The time of the earliest basket since the feed began, or began again after a gap."""
    last_time: float | None = None
    """About that of the newest."""
    evaluated_until: float | None = None
    """The window's end at the last look."""
    pending: list[Signal] = []
    """The signals that wait for a tick."""
    stories: tuple[SignalStory, ...] = ()
    """With the figures that were said."""
    assortment: bytes = b""
    """Kept with the chain-wide signals, for all the miner's segments."""


class Over(Struct):
    """What an `over` says that its signal did not."""

    count: int
    expected: float
    until: str | int
    end: str | int
    taken: Taken | None = None


@dataclass
class EpisodeLog:
    """A `SignalState`, with what is kept beside it only to save work."""

    state: SignalState
    is_unsaved: bool = False
    tested: dict[tuple[object, ...], float] = field(default_factory=dict)
    """The item candidates of the last evaluation, each with the lowest LLR that it has had since it was tested."""
    seen_when_estimated: int | None = None
    """How many baskets had been seen when the standing episodes got their estimates."""
    trails: dict[tuple[Items, float], Trail] = field(default_factory=dict)
    """Those of the standing episodes that have a signal, by their items and their start."""
    stand_in_trails: dict[tuple[Items, float], dict[str, Trail]] = field(default_factory=dict)
    """Under the same keys, those of a stop's substitutes."""

    @property
    def standing(self) -> list[Episode]:
        return [episode for episode in self.state.episodes if not episode.ending]

    @property
    def has_stand_ins(self) -> bool:
        return any(episode.signal and episode.signal.substitutes for episode in self.standing)

    def open(self, episode: Episode) -> None:
        """Add the episode, and queue its signal if it has one."""
        self.state.episodes.append(episode)
        if episode.signal:
            self.state.pending.append(episode.signal)
        self.is_unsaved = True

    def close(self, episode: Episode, ending: Ending, until: float, over: Over) -> None:
        """End the episode, and queue an `over` if it had a signal."""
        episode.ending = ending
        episode.until = until
        self.is_unsaved = True
        self.trails.pop((episode.items, episode.since), None)
        signal = episode.signal
        if signal:
            fields = _stated(episode, over.count, over.expected, over.taken) | {"until": over.until, "end": over.end}
            fields["substitutes"] = None if ending == "withdrawn" else self._stand_ins(episode, over.expected, until)
            self.state.pending.append(structs.replace(signal, kind="over", was=signal.kind, reason=ending, **fields))
        self.stand_in_trails.pop((episode.items, episode.since), None)

    def followed(self, *, is_pooled: bool) -> list[Trail]:
        """The trail of each standing signal. A new one is empty."""
        for episode in self.standing:
            if episode.signal and (episode.items, episode.since) not in self.trails:
                has_money = episode.basket_amount is not None
                trail = Trail(episode.items, episode.counted_from, is_pooled=is_pooled, has_money=has_money)
                self.trails[episode.items, episode.since] = trail
                for each in episode.signal.substitutes or ():
                    since, _ = episode.sealed_stand_ins.get(each.item, (episode.since, 0))
                    trails = self.stand_in_trails.setdefault((episode.items, episode.since), {})
                    trails[each.item] = Trail((each.item,), since, is_pooled=is_pooled, has_money=False)
        return [*self.trails.values(), *(trail for each in self.stand_in_trails.values() for trail in each.values())]

    def seal(self, start: float) -> None:
        """Keep the count of the sales that have left a window which now starts here."""
        for episode, trail in self._with_trails():
            if trail.since < start and (trail.count or (trail.money and trail.money.taken != Taken())):
                if trail.money:
                    episode.sealed_money += trail.money.take_before(start)
                episode.sealed_count += trail.take_before(start)
                episode.sealed_until = start
                self.is_unsaved = True
            for item, its_trail in self.stand_in_trails.get((episode.items, episode.since), {}).items():
                if its_trail.since < start and its_trail.count:
                    _, count = episode.sealed_stand_ins.get(item, (0, 0))
                    episode.sealed_stand_ins[item] = start, count + its_trail.take_before(start)
                    self.is_unsaved = True

    def end_stops_with_sales(self, seen: int, label: Callable[[float], str | int], end: float) -> None:
        """Close each stop whose trail has a sale, without waiting for an evaluation."""
        for episode, trail in self._with_trails():
            if episode.kind == "stopped" and trail.count:
                count, expected = self._figures(episode, seen)
                first_sale = trail.first()
                now = label(max(end, math.floor(first_sale) + 1))
                if first_sale < episode.found_at:
                    self.close(
                        episode, "withdrawn", episode.since, Over(count, expected, now, now, self._taken(episode))
                    )
                else:
                    returned = self._taken(episode, first_sale)
                    self.close(episode, "back", first_sale, Over(0, expected, label(first_sale), now, returned))

    def stories(self, seen: int) -> tuple[SignalStory, ...]:
        """The stories, in which those that stand have their figures up to now."""
        current = {}
        for episode, _ in self._with_trails():
            assert episode.signal
            count, expected = self._figures(episode, seen)
            figures = _stated(episode, count, expected, self._taken(episode))
            current[episode.signal.identity] = figures | {"substitutes": self._stand_ins(episode, expected)}
        if not current:
            return self.state.stories
        return tuple(
            story
            if story.over
            else SignalStory(structs.replace(story.signal, **current.get(story.signal.identity, {})))
            for story in self.state.stories
        )

    def _with_trails(self) -> list[tuple[Episode, Trail]]:
        trails = ((each, self.trails.get((each.items, each.since))) for each in (self.standing if self.trails else ()))
        return [(episode, trail) for episode, trail in trails if trail and episode.signal]

    def _figures(self, episode: Episode, seen: int | None) -> tuple[int, float]:
        """The count and the expected sales of a standing episode, as far as they are known without an evaluation."""
        trail = self.trails.get((episode.items, episode.since))
        said = episode.signal
        count = episode.sealed_count + trail.count if trail else said.count if said else 0
        if not episode.estimate:
            return count, said.expected if said else 0.0
        new = 0 if seen is None or self.seen_when_estimated is None else max(0, seen - self.seen_when_estimated)
        return count, episode.estimate.expected + new * episode.estimate.per_basket

    def _stand_ins(self, episode: Episode, expected: float, until: float = math.inf) -> tuple[StandIn, ...] | None:
        """The substitutes with their sales so far. What is expected of them grows as that of the stopped item does."""
        said = episode.signal
        trails = self.stand_in_trails.get((episode.items, episode.since))
        if not (said and said.substitutes and trails):
            return None
        return tuple(
            structs.replace(
                each,
                count=episode.sealed_stand_ins.get(each.item, (0, 0))[1] + trails[each.item].count_before(until),
                expected=round(each.expected * expected / said.expected, 1),
            )
            for each in said.substitutes
        )

    def _taken(self, episode: Episode, until: float | None = None) -> Taken | None:
        """The money of a standing episode so far, or up to a position, if its trail knows it."""
        trail = self.trails.get((episode.items, episode.since))
        if not (trail and trail.money):
            return None
        return episode.sealed_money + (trail.money.taken if until is None else trail.money.between(-math.inf, until))

    def copy_reported(self, episodes: Iterable[Episode]) -> None:
        """Copy the episodes that another miner has reported, without their signals, in case the two miners part."""
        known = {(episode.items, episode.since) for episode in self.state.episodes}
        for episode in episodes:
            if episode.signal and (episode.items, episode.since) not in known:
                self.open(structs.replace(episode, signal=None))

    def forget_before(self, stamp: float) -> None:
        """Drop the episodes that had ended by this stamp."""
        kept = [episode for episode in self.state.episodes if not episode.ending or episode.until > stamp]
        self.is_unsaved |= len(kept) < len(self.state.episodes)
        self.state.episodes = kept

    def withdraw_after(self, stamp: float, end: str | int) -> None:
        """Withdraw what was found after this stamp, since the window has gone back or is gone."""
        for episode in self.standing:
            if episode.found_at > stamp:
                over = Over(*self._figures(episode, None), end, end, self._taken(episode))
                self.close(episode, "withdrawn", episode.since, over)
        self.trails.clear()
        self.stand_in_trails.clear()
        self.state.episodes = [episode for episode in self.state.episodes if episode.found_at <= stamp]
        self.state.evaluated_until = None
        self.is_unsaved = True

    def take_signals(self, tick: int) -> list[Signal]:
        """Return the pending signals as part of this tick, and add them to the stories."""
        if not self.state.pending:
            return []
        signals = [structs.replace(signal, tick=tick) for signal in self.state.pending]
        stories = as_stories(signals, self.state.stories)
        closed = [story for story in stories if story.over][-_MAX_CLOSED_STORIES:]
        self.state.stories = (*closed, *(story for story in stories if not story.over))
        self.state.pending = []
        self.is_unsaved = True
        return signals


def _stated(episode: Episode, count: int, expected: float, taken: Taken | None) -> dict[str, Any]:
    """The fields of a signal that hold these figures."""
    return {"count": count, "expected": round(expected, 1), **stated(taken, episode.basket_amount, count, expected)}


def as_stories(signals: Iterable[Signal], earlier: Iterable[SignalStory] = ()) -> list[SignalStory]:
    """The earlier stories and these signals, each joined with its `over`. The last to change comes last."""
    stories = {story.signal.identity: story for story in earlier}
    for signal in signals:
        if not signal.was:
            stories[signal.identity] = SignalStory(signal)
        elif opening := stories.pop(structs.replace(signal, kind=signal.was, was=None).identity, None):
            stories[opening.signal.identity] = SignalStory(opening.signal, signal)
    return list(stories.values())
