"""What the segments of one miner share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from streammine.mining.closed import DeltaPolicy
from streammine.mining.vocabulary import Vocabulary
from streammine.mining.workspace import Workspace
from streammine.rules import BasketSet
from streammine.rules.baskets import KnownReceipts
from streammine.settings.stream import StreamSettings
from streammine.stream.log import CodeBook, JoinRules
from streammine.stream.state.display_names import LearnedNames
from streammine.stream.state.journal import Journal
from streammine.stream.window import WindowSnapshot


@dataclass(frozen=True)
class BasketOptions:
    """The settings of the input that a miner needs, to make baskets of what it is given."""

    joining: JoinRules = field(default_factory=JoinRules)
    levels: Mapping[str, str] = field(default_factory=dict)
    """With --level, the item that each code is mined as."""
    gap: float = 0.0
    """For how many seconds the line items of a live feed are gathered."""
    shaped_by: Mapping[str, str] = field(default_factory=dict)
    """The settings that stored baskets depend on. Baskets read under different ones cannot share a window."""
    categories: Mapping[str, str] = field(default_factory=dict)
    """Those of the catalog."""


@dataclass
class BasketCounts:
    """What has become of the baskets that reached a window in this run."""

    accepted: int = 0
    resends: int = 0
    amendments: int = 0
    """How many times a basket in a window has been changed or cancelled."""


@dataclass
class MinerContext:
    """The settings, item ids, scratch memory and journal of one miner."""

    settings: StreamSettings
    names: LearnedNames
    categories: LearnedNames
    timer: Callable[[], float]
    policy: DeltaPolicy
    journal: Journal | None
    basket_options: BasketOptions
    codes: CodeBook
    workspace: Workspace = field(default_factory=Workspace)
    counts: BasketCounts = field(default_factory=BasketCounts)
    feed_end: float = -math.inf
    """The latest end of any segment's time window."""

    @property
    def vocabulary(self) -> Vocabulary:
        return self.codes.vocabulary

    @property
    def display_names(self) -> Mapping[str, str]:
        return self.names.known

    def basket_set(self, segment: str | None, window: WindowSnapshot | None = None, size: int = 0) -> BasketSet:
        """These baskets of a segment, by default none, with the names of their items."""
        return BasketSet(
            window or (), size, self.vocabulary.names, segment, self.display_names, window or KnownReceipts()
        )
