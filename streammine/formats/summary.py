"""How the inputs were read, and what became of the rows that are in no basket."""

import logging
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from streammine.baskets import Batch

log = logging.getLogger(__name__)


class InputSummary:
    """The sum of what batches say beside their baskets."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        """`names` are a catalog's display names, which win over an export's own."""
        self.plans: dict[str, dict[str, str]] = {}
        """For each input, the labels and values of its plan."""
        self._catalog = names or {}
        self.names = dict(self._catalog)
        self.categories: dict[str, str] = {}
        self.offsets: dict[tuple[timedelta | None, int], float] = {}
        """A time for each offset from UTC and each day on which one named it."""
        self.left_out: Counter[str] = Counter()
        self.empty = self.rejected = 0
        self._unreadable_amounts = 0
        self._currencies: frozenset[str] = frozenset()

    def count(self, batch: Batch) -> None:
        """Add only the batch's rows that were left out, and warn once if its money is in a second currency."""
        had_one = len(self._currencies) < 2
        self._currencies |= batch.baskets.currencies
        if had_one and len(self._currencies) > 1:
            log.warning(
                "no money is given, since the amounts are in several currencies: %s. Keep one with --where, or name a "
                "field that is all in one with --amount-field",
                ", ".join(map(repr, sorted(self._currencies))),
            )
        self.left_out.update(batch.left_out)
        self.empty += batch.empty
        self._unreadable_amounts += batch.unreadable_amounts
        self.rejected += len(batch.rejected)

    def add(self, batch: Batch) -> None:
        self.count(batch)
        plan = dict(batch.plan)
        if plan:
            self.plans.setdefault(plan.pop("input"), plan)
        self.names |= {code: name for code, name in batch.names.items() if code not in self._catalog}
        self.categories |= batch.categories
        self.offsets |= batch.offsets

    def account(self) -> list[str]:
        """Return a phrase for each reason that rows were left out, the commonest first."""
        phrases = [f"{rows:,} row{'s' * (rows != 1)} {reason}" for reason, rows in self.left_out.most_common()]
        if self.empty:
            phrases.append(f"{self.empty:,} basket{'s' * (self.empty != 1)} with no items")
        return phrases

    def missing_money(self) -> list[str]:
        """Return a phrase on the lines whose amounts could not be read, if there were any."""
        lines = self._unreadable_amounts
        return [f"lacks {lines:,} line{'s' * (lines != 1)} with no readable amount"] if lines else []

    def log_account(self) -> None:
        for phrase in self.missing_money():
            log.warning("the money %s", phrase)
        phrases = self.account()
        if phrases:
            by_default = any(reason.startswith("whose") for reason in self.left_out)
            advice = " --where none keeps the rows that are no sale." if by_default else ""
            log.info("Left out: %s.%s", "; ".join(phrases), advice)
