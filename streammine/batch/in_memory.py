"""A whole input in memory: the daemon's own log and tree, with one window over everything."""

import logging
from collections.abc import Iterable, Mapping

import numpy as np

from streammine.baskets import Baskets
from streammine.formats.catalog import load_catalog
from streammine.mining.closed import ClosedMiner
from streammine.mining.index import IndexChecks
from streammine.mining.itemsets import Itemsets
from streammine.mining.maximal import maximal_among
from streammine.mining.search import Goal
from streammine.mining.workspace import Workspace
from streammine.model import Operation
from streammine.rules import BasketSet, RuleFinder, threshold
from streammine.settings.batch import WholeSettings
from streammine.settings.input import InputSettings
from streammine.shoppers import Purchases
from streammine.stream.log import BasketLog, CodeBook, Contents, JoinRules, Outcome
from streammine.stream.log.screening import Notice
from streammine.stream.log.twins import check_for_twins
from streammine.stream.purchases import read_purchases
from streammine.stream.window import Window

logger = logging.getLogger(__name__)


class WholeInput:
    """A log for each segment of an input."""

    def __init__(self, settings: InputSettings, codes: CodeBook | None = None) -> None:
        self.codes = codes or CodeBook(settings.timezone, load_catalog(settings).levels)
        self.read = 0
        """How many baskets came, resends and cancellations included."""
        self._rules = JoinRules.of(settings)
        self._logs: dict[str | None, BasketLog] = {}
        self._told: set[str] = set()

    @classmethod
    def of(cls, batches: Iterable[Baskets], settings: InputSettings, codes: CodeBook | None = None) -> "WholeInput":
        whole = cls(settings, codes)
        for baskets in batches:
            whole.add(baskets)
        return whole

    @property
    def logs(self) -> dict[str | None, BasketLog]:
        """In order of name."""
        return dict(sorted(self._logs.items(), key=lambda entry: entry[0] or ""))

    def add(self, baskets: Baskets) -> np.ndarray:
        """Apply the baskets, and return the serial of each one's order in its log."""
        check_for_twins(baskets, self.codes, self._logs)
        incoming = self.codes.encode(baskets)
        serials = np.zeros(len(baskets), np.int64)
        for segment, rows in baskets.by_segment():
            if segment not in self._logs:
                self._logs[segment] = BasketLog(self.codes, self._rules, by_count=True)
                self._logs[segment].spare = 1  # It only grows, and pages that are never written take no memory.
            log = self._logs[segment]
            own = log.prepare(incoming.take(rows))
            results = log.apply(own)
            if notice := log.screening.notice:
                self._tell(notice, baskets[rows[notice.row : notice.row + 1]])
            serials[rows] = results["serial"]
            is_whole = own.rows["operation"] == Operation.WHOLE
            is_part = own.is_split & (results["outcome"] == Outcome.AMENDED)
            self.read += int(np.count_nonzero(is_whole | ((results["outcome"] != Outcome.NO_SALE) & ~is_part)))
        return serials

    def _tell(self, notice: Notice, about: Baskets) -> None:
        if notice.message not in self._told:
            self._told.add(notice.message)
            [basket] = about
            level = logging.INFO if notice.is_sure else logging.WARNING
            logger.log(level, "%s line %s: %s", basket.source, basket.number, notice.message)

    def purchases(self, names: Mapping[str, str] | None = None) -> dict[str | None, Purchases]:
        """The orders of each segment, with these display names."""
        codes = self.codes.vocabulary.names
        return {segment: read_purchases(log.snapshot(), codes, names or {}) for segment, log in self.logs.items()}

    def segments(self, settings: WholeSettings, names: Mapping[str, str]) -> list["InputInMemory"]:
        workspace = Workspace()
        return [InputInMemory(log, segment, settings, names, workspace) for segment, log in self.logs.items()]


class InputInMemory:
    """All the baskets of one segment. Their FP-tree is grown when it is first mined."""

    def __init__(
        self,
        log: BasketLog,
        segment: str | None,
        settings: WholeSettings,
        names: Mapping[str, str],
        workspace: Workspace,
    ) -> None:
        self.vocabulary = log.codes.vocabulary
        self.segment = segment
        self._window = Window(log, ClosedMiner(workspace))
        self._settings = settings
        self._workspace = workspace
        snapshot = self._window.snapshot()
        self.baskets = BasketSet(snapshot, self._window.baskets, self.vocabulary.names, segment, names, snapshot)

    def finder(self) -> RuleFinder:
        return RuleFinder(self, self.baskets, self._settings, self._workspace)

    def mine(
        self, min_count: int, max_length: int | None, limit: int, *, is_trial: bool
    ) -> tuple[Itemsets, IndexChecks]:
        """The itemsets to draw rules from."""
        return self._window.updated_tree().mine(min_count, max_length, limit, is_trial=is_trial)

    def contents(self) -> Contents:
        """A copy of the baskets, with their times."""
        return self._window.contents()

    def itemsets(self, kind: str, min_count: int) -> Itemsets:
        """The frequent, closed or maximal itemsets. Raises `TooManyPatterns`."""
        sets = self._search(kind, min_count, self._settings.max_patterns)
        return maximal_among(sets, self._workspace) if kind == "maximal" else sets

    def too_many(self, kind: str, min_count: int) -> str:
        """The message for a count that gives too many rules or itemsets of this kind. It names one that would fit."""
        if kind == "rules":
            advice = self.finder().count_that_fits(min_count)
        else:
            limit = self._settings.max_patterns
            advice = threshold.count_that_fits(lambda count, most: self._search(kind, count, most), min_count, limit)
        return threshold.too_many(self._settings, min_count, advice)

    def _search(self, kind: str, min_count: int, limit: int) -> Itemsets:
        goal = Goal.frequent(min_count, self._settings.max_length) if kind == "frequent" else Goal.closed(min_count)
        return self._window.updated_tree().search(goal, limit)[0]
