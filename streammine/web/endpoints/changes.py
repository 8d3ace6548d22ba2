"""/api/changes: what is rising, fading, new and gone. Rules of the same items, such as mirror images, share a line."""

import numpy as np
from pydantic import Field

from streammine.mining.arrays import Flags, Values
from streammine.model import Rule
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import Query
from streammine.web.latest_ticks import PAST_TICKS
from streammine.web.rule_index import RuleIndex


class ChangesQuery(Query):
    back: int = Field(default=7, ge=1, le=PAST_TICKS)
    limit: int = Field(default=10, ge=0, le=1000)


def changes(context: Context, query: ChangesQuery) -> Json:
    """The four lists. One that cannot be known yet is left out."""
    segment = context.segment(query.segment)
    if not segment:
        return {}
    *past, current = segment.history
    now = segment.rules
    lists: Json = {"tick": current.record}
    if now.table.previous_baskets:
        lists["previous_baskets"] = now.table.previous_baskets
        lists["rising"] = _listing(now, now.with_trend("rising"), now.column("growth"), query.limit)
        lists["fading"] = _listing(now, now.with_trend("fading"), -now.column("growth"), query.limit)
    if past:
        earlier = past[-query.back :][0]
        then = RuleIndex(earlier.table)
        min_confidence = float(context.settings.min_confidence)
        lists["since"] = earlier.record
        lists["new"] = _only_in(now, then, current.record.min_count, min_confidence, query.limit)
        lists["gone"] = _only_in(then, now, earlier.record.min_count, min_confidence, query.limit)
    return lists


def _only_in(index: RuleIndex, other: RuleIndex, min_count: int, min_confidence: float, limit: int) -> Json:
    """The rules of one tick that another lacks. Those that merely waver around a threshold come last."""
    nearness = np.maximum(min_count / index.column("count"), min_confidence / index.column("confidence"))
    return _listing(index, ~np.isin(index.rule_keys, other.rule_keys, assume_unique=True), -nearness, limit)


def _listing(index: RuleIndex, chosen: Flags, merit: Values, limit: int) -> Json:
    """A line for each itemset among the chosen rules, the greatest merit first, and how many lines there are in all."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.lexsort((-index.column("confidence")[rows], index.sizes[rows], -merit[rows]))]
    keys = index.itemset_keys[rows]
    _, firsts = np.unique(keys, return_index=True)
    lines = [_line(index.table.rules(rows[keys == keys[first]])) for first in np.sort(firsts)[:limit]]
    return {"total": len(firsts), "lines": lines}


def _line(rules: list[Rule]) -> Json:
    """The first of some rules of the same items, its mirror image if that is among them, and their number."""
    mirror = next((rule for rule in rules if rule.antecedent == rules[0].consequent), None)
    return {"rule": rules[0], "mirror": mirror, "rules": len(rules)}
