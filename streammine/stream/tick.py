"""What a miner hands out: ticks, and the sizes of its windows."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple, Self

from msgspec import Struct

from streammine.model import Change, Signal, SignalStory, TickRecord
from streammine.rules import BasketSet, RuleTable
from streammine.rules.stopwatch import TickCost
from streammine.shoppers import Purchases
from streammine.stream.slides import Slides


class Tick(Struct, frozen=True):
    """One mining of one segment's window."""

    record: TickRecord
    changes: list[Change]
    """Added, then updated, then removed; each in order of antecedent and consequent."""
    rules: RuleTable
    """All the rules that hold after this tick, with their counts as of now."""
    baskets: BasketSet
    """The window at this tick."""
    slides: Slides
    """The same baskets, for counting slide by slide."""
    fill: float
    notes: list[str]
    """What the log should say of this tick."""
    is_warning: bool
    """The notes tell of rules that are missing."""
    why_no_rules: str | None
    """Why the tick selected no rules. Unlike the note that says so, this is set at every such tick."""
    cost: TickCost
    forgotten: bool = False
    """The segment is gone, and this tick removes its rules."""
    signals: list[Signal] = []
    """Those to be said now. One across segments comes with the tick of any of them."""
    stories: Iterable[SignalStory] = ()
    """The segment's signals that stand, and the last ones that are over."""
    chain_stories: Iterable[SignalStory] = ()
    """The same for the signals across segments that this miner has said."""
    categories: Mapping[str, str] = {}
    """The category of each item, from the catalog or the input."""

    def purchases(self) -> Purchases:
        """A copy of the window's orders. Any thread may ask for it."""
        return self.slides.window.purchases(self.baskets.item_names, self.baskets.display_names)


def categories_of(ticks: Iterable[Tick]) -> Mapping[str, str]:
    """The categories that any of these ticks knows. Those of one miner mostly share a mapping."""
    distinct = {id(tick.categories): tick.categories for tick in ticks}
    if len(distinct) == 1:
        return distinct.popitem()[1]
    return dict(chain.from_iterable(each.items() for each in distinct.values()))


class Gauges(NamedTuple):
    """The sizes of a segment, or their totals over several."""

    segments: int = 0
    window_baskets: int = 0
    window_fill: float = 0.0
    tree_nodes: int = 0
    closed_itemsets: int = 0
    rules: int = 0
    waiting_baskets: int = 0

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))
