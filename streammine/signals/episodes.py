"""What is kept from one evaluation to the next: episodes, and the signals that report them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct, structs

from streammine.model import Ending, Signal, SignalKind, SignalStory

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


@dataclass
class EpisodeLog:
    """A `SignalState`, with what is kept beside it only to save work."""

    state: SignalState
    is_unsaved: bool = False
    tested: dict[tuple[object, ...], float] = field(default_factory=dict)
    """The item candidates of the last evaluation, each with the lowest LLR that it has had since it was tested."""

    @property
    def standing(self) -> list[Episode]:
        return [episode for episode in self.state.episodes if not episode.ending]

    def open(self, episode: Episode) -> None:
        """Add the episode, and queue its signal if it has one."""
        self.state.episodes.append(episode)
        if episode.signal:
            self.state.pending.append(episode.signal)
        self.is_unsaved = True

    def close(self, episode: Episode, ending: Ending, until: float, end: str | int, **figures: float) -> None:
        """End the episode, and queue an `over` if it had a signal. `figures` are its final `count` and `expected`."""
        episode.ending, episode.until, self.is_unsaved = ending, until, True
        if signal := episode.signal:
            over = structs.replace(signal, kind="over", was=signal.kind, reason=ending, end=end, **figures)
            self.state.pending.append(over)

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
                self.close(episode, "withdrawn", episode.since, end)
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
        self.state.pending, self.is_unsaved = [], True
        return signals


def as_stories(signals: Iterable[Signal], earlier: Iterable[SignalStory] = ()) -> list[SignalStory]:
    """The earlier stories and these signals, each joined with its `over`. The last to change comes last."""
    stories = {story.signal.identity: story for story in earlier}
    for signal in signals:
        if not signal.was:
            stories[signal.identity] = SignalStory(signal)
        elif opening := stories.pop(structs.replace(signal, kind=signal.was, was=None).identity, None):
            stories[opening.signal.identity] = SignalStory(opening.signal, signal)
    return list(stories.values())
