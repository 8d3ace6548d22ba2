"""What the segments of one miner share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from streammine.mining.closed import DeltaPolicy
from streammine.mining.itemsets import Itemsets
from streammine.mining.vocabulary import Vocabulary
from streammine.mining.workspace import Workspace
from streammine.model import SAME_VISIT
from streammine.rules import BasketSet
from streammine.settings.stream import StreamSettings
from streammine.stream.state.journal import Journal


@dataclass(frozen=True)
class BasketOptions:
    """How the reader makes baskets, for the miner to do the same when it amends or restores one."""

    items_of: Callable[[Iterable[str]], list[str]] = list
    """The items that these codes stand for, after the catalog and --ignore-item."""
    by_category: bool = False
    """Whether --level is set, so that a changed catalog changes the items."""
    max_basket_items: int = 10_000
    same_visit: float = SAME_VISIT
    shaped_by: Mapping[str, str] = field(default_factory=dict)
    """The settings that stored baskets depend on. Baskets read under different ones cannot share a window."""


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
    display_names: Mapping[str, str]
    timer: Callable[[], float]
    policy: DeltaPolicy
    journal: Journal | None
    basket_options: BasketOptions
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    workspace: Workspace = field(default_factory=Workspace)
    counts: BasketCounts = field(default_factory=BasketCounts)

    def basket_set(self, segment: str | None, blocks: Iterable[Itemsets] = (), size: int = 0) -> BasketSet:
        """These baskets of a segment, by default none, with the names of their items."""
        return BasketSet(blocks, size, self.vocabulary.names, segment, self.display_names)
