"""Compiling the kernels before they are needed, so that no tick waits for the compiler.

Each *part* runs some kernels on a few baskets. The parts share few kernels, so processes can take them side by side.
Those that `mine` skips import what they need themselves, so that it starts sooner.
"""

import random
from collections.abc import Callable, Iterable
from contextlib import suppress
from zoneinfo import ZoneInfo

import numpy as np

from streammine.baskets import Baskets
from streammine.mining.closed import ClosedMiner, DeltaPolicy
from streammine.mining.index import IndexChecks
from streammine.mining.itemsets import Itemsets
from streammine.mining.jit.cache import folders, own_folder
from streammine.mining.ledger import Ledger
from streammine.mining.search import Goal, search
from streammine.mining.tree import FPTree
from streammine.mining.vocabulary import Vocabulary
from streammine.mining.workspace import Workspace
from streammine.model import Basket, Operation
from streammine.rules import BasketSet, RuleFinder, recommend
from streammine.rules.baskets import KnownReceipts
from streammine.rules.customers import count_customers
from streammine.settings.rules import RuleSettings
from streammine.settings.stream import StreamSettings
from streammine.shoppers import Comparer
from streammine.stream.log import BasketLog, CodeBook, JoinRules
from streammine.stream.log.item_money import money_of
from streammine.stream.purchases import read_purchases
from streammine.stream.window import Window

_BASKETS = [[0, 1, 2], [0, 1, 2], [2]]
_NAMES = ["bun", "jam", "tea"]


class _KnownItemsets:
    """The closed itemsets of the baskets above, with no search."""

    def mine(self, *_: object, **__: object) -> tuple[Itemsets, IndexChecks]:
        return Itemsets.of([[0, 1, 2], [2]], [2, 3]), IndexChecks()


def _search() -> None:
    tree = FPTree()
    tree.add(Vocabulary().encode([_NAMES]))
    log = BasketLog(CodeBook(ZoneInfo("UTC")), JoinRules(), by_count=False)
    window = Window(log, ClosedMiner(Workspace()))
    for basket in Basket(_NAMES, "1"), Basket(_NAMES, "2", operation=Operation.STATE):
        log.apply(log.prepare(log.codes.encode(Baskets.of([basket]))))
        window.updated_tree()
        window.contents()
    money_of(log.snapshot(), [np.zeros(1, np.uint32)], 0.0, 0.0)
    search(tree, Goal.closed(1), 10, Workspace())


def _rules() -> None:
    baskets = BasketSet([Itemsets.of(_BASKETS)], len(_BASKETS), _NAMES)
    finder = RuleFinder(_KnownItemsets(), baskets, RuleSettings(min_count=1), Workspace())
    table, _ = finder.select(finder.candidates(1))
    table.with_measures(baskets).rules(np.arange(len(table)))


def _companions() -> None:
    baskets = BasketSet(
        [Itemsets.of(_BASKETS)], len(_BASKETS), _NAMES, receipts=KnownReceipts(np.arange(len(_BASKETS)))
    )
    recommend(baskets, RuleSettings(), ["tea"], 1)
    count_customers(Itemsets.of(_BASKETS), baskets)


def _ledger() -> None:
    tree = FPTree()
    ledger = Ledger(10_000)
    handles = tree.add(Itemsets.of(_BASKETS))
    ledger.record(tree.paths(handles), handles, +1)
    ledger.closed(tree, 1, 10, Workspace())


def _window() -> None:
    """A small stream that takes every path that a daemon can take."""
    from streammine.stream.miner import StreamMiner

    draw = random.Random(0)
    sales = [[*draw.sample("abcdef", 3), "g", str(number)] for number in range(60)]
    baskets = [Basket(items, str(number), number) for number, items in enumerate(sales)]
    for options in {"trend": True}, {"max_consequent": 2, "min_improvement": 0, "window": "10s", "slide": "5s"}:
        settings = StreamSettings.model_validate({"window": 10, "slide": 10, "min_count": 2, **options})
        list(StreamMiner(settings, policy=DeltaPolicy(min_baskets=0, max_turnover=9)).add(Baskets.of(baskets), 100))
    chain = [Basket(items, str(number), number, segment=str(number % 4)) for number, items in enumerate(sales)]
    settings = StreamSettings.model_validate({"window": "20s", "slide": "10s", "segment_field": "store"})
    list(StreamMiner(settings, threads=2).add(Baskets.of(chain), 100))


def _signals() -> None:
    """Find a new item, and then the end of its rise."""
    from streammine.signals.episode_log import EpisodeLog
    from streammine.signals.episodes import SignalState
    from streammine.signals.evaluation import EvaluationContext
    from streammine.signals.monitor import Monitor
    from streammine.signals.schedule import Steps
    from streammine.signals.source import WindowSource

    source = WindowSource.of([_NAMES[:2]] * 300 + [_NAMES] * 100 + [_NAMES[:2]] * 100)
    steps = Steps(scans_pairs=True, reviews=True)
    Monitor().look(source, [EpisodeLog(SignalState())], EvaluationContext(500, int, {}), steps)


def _shoppers() -> None:
    log = BasketLog(CodeBook(ZoneInfo("UTC")), JoinRules(), by_count=True)
    log.apply(log.prepare(log.codes.encode(Baskets.of([Basket(_NAMES), Basket(_NAMES)]))))
    Comparer(read_purchases(log.snapshot(), _NAMES, {})).compare(np.arange(1))


PARTS: dict[str, Callable[[], None]] = {
    "search": _search,
    "window": _window,
    "shoppers": _shoppers,
    "companions": _companions,
    "signals": _signals,
    "ledger": _ledger,
    "rules": _rules,
}
"""One process takes them in this order, and others help from the end."""


def not_compiled(parts: Iterable[str]) -> list[str]:
    """Those of the parts that have never been run here, nor shipped."""
    return [part for part in parts if not any((folder / f"{part}.done").exists() for folder in folders())]


def warm_up(parts: Iterable[str] = PARTS) -> None:
    """Compile or load the kernels of these parts."""
    for part in parts:
        PARTS[part]()
        folder = own_folder()
        if folder:
            with suppress(OSError):
                (folder / f"{part}.done").touch()
