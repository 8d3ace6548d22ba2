"""What is stored from one evaluation to the next: episodes, and the signals that report them."""

from msgspec import Struct

from streammine.model import Ending, Signal, SignalKind, SignalStory
from streammine.signals.money import Revenue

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


class Odometer(Struct, frozen=True, array_like=True):
    """The exposure of all the baskets up to a stamp, from an arbitrary start, and how much a basket adds to it."""

    exposure: float
    until: float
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
    expired_until: float | None = None
    expired_count: int = 0
    """The sales up to `expired_until`, which have left the window."""
    expired_substitutes: dict[str, tuple[float, int]] = {}
    """The same two for each of its signal's substitutes."""
    expired_money: Revenue = Revenue()
    basket_amount: float | None = None
    """What its items took for each basket before it, in hundredths. None if there is no money."""
    number: int = 0
    """How many its log had opened before it."""

    @property
    def key(self) -> tuple[Items, float]:
        return self.items, self.since

    @property
    def counted_from(self) -> float:
        """The stamp from which its sales can still be counted in the window."""
        return self.since if self.expired_until is None else self.expired_until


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
    """All but the dormant ones, which are stored one by one, and whose stories are not among those below."""
    opened: int = 0
    """How many episodes there have been."""
    odometer: Odometer = Odometer(0, 0, 0)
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
