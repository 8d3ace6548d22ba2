"""The filters, which choose among the rules that the thresholds leave."""

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Flags, Rows
from streammine.mining.improvement import improves
from streammine.mining.measures import RATIOS, compare
from streammine.mining.workspace import Workspace
from streammine.rules.baskets import BasketSet
from streammine.rules.customers import have_customers
from streammine.rules.expectation import expect
from streammine.rules.item_filters import flag_items
from streammine.rules.significance import evidence_needed, significant
from streammine.rules.table import RuleTable
from streammine.rules.threshold import MAX_ITEMSETS, MAX_RULES
from streammine.settings.rules import ITEM_FILTERS, FilterSettings


class Candidates(Struct, frozen=True):
    """The rules before any filter. Their arrays are valid until the workspace is used again."""

    baskets: BasketSet
    min_count: int
    table: RuleTable
    strong: Flags
    """Which rules reach the thresholds. Hysteresis and the test of improvement also need rules that fall short."""
    itemsets: int
    has_pairs: bool
    """Whether any two items are frequent together."""

    @property
    def strong_rules(self) -> int:
        return int(np.count_nonzero(self.strong))

    @property
    def load(self) -> float:
        """The share that these take of what an automatic threshold lets through."""
        return max(self.strong_rules / MAX_RULES, self.itemsets / MAX_ITEMSETS)


_FILTERS = [name for name in FilterSettings.model_fields if name not in ("min_customers", "top", "sort")]


def filters_in(settings: FilterSettings) -> list[str]:
    """The names of the filters that are set, in the order that they apply."""
    values = vars(settings)
    return [name for name in _FILTERS if values[name] not in (None, ())]


def passes(setting: str, settings: FilterSettings, found: Candidates, rows: Rows, workspace: Workspace) -> Flags:
    """Which of these rows pass one filter. Any setting `min_MEASURE` or `max_MEASURE` is a bound on that measure."""
    wanted = getattr(settings, setting)
    if setting == "min_improvement":
        return improves(found.table.arrays, wanted, workspace)[rows]
    rules = found.table.arrays.take(rows)
    if setting in ITEM_FILTERS:
        side = rules.side(consequent=setting.startswith("consequent"))
        named = flag_items(wanted, settings, side.items, found.baskets)
        holds = np.logical_or.reduceat(named[side.items], side.starts[:-1])
        return holds if setting.endswith("has") else ~holds
    if setting == "significance":
        kept = significant(rules, found.baskets, evidence_needed(wanted, found.strong_rules), workspace)
        if found.baskets.customers is not None:
            kept[kept] = have_customers(rules.itemsets.where(kept), found.baskets, settings.min_customers)
        return kept
    if setting == "min_adjusted_lift":
        return expect(rules, found.baskets, workspace).adjusted_lift(rules.sides.counts) >= float(wanted)
    bound, _, name = setting.partition("_")
    signs = compare(RATIOS[name], rules.contingency(found.baskets.size), wanted)
    return signs >= 0 if bound == "min" else signs <= 0
