"""Brings the line items of each order together. Nothing is netted here: that is for the basket log."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streammine.baskets.columns import Baskets, Labels, Origin, in_use
from streammine.model import Operation


def group_lines(lines: Baskets, span: float) -> Baskets:
    """One row for each order, where its first line stood. `span` is how many seconds an order may last.

    A later status takes the place of an earlier one. Rows that are not a stream's lines stay as they are.
    """
    rows = lines.rows
    order = np.lexsort((rows["key"], rows["segment"], rows["operation"]))
    starts = _order_starts(rows.take(order), lines.moments[order], span)
    if len(starts) == len(lines):
        return lines
    members = lines[order].compact()
    each = members.rows
    groups = each.take(starts)
    stops = np.append(starts[1:], len(each))
    groups["stop"] = each["stop"][stops - 1]
    groups["time"] = np.fmin.reduceat(each["time"], starts)
    groups["last_time"] = np.fmax.reduceat(np.fmax(each["time"], each["last_time"]), starts)
    groups["customer"] = np.maximum.reduceat(each["customer"], starts)
    for name in "failed", "needed":
        groups[name] = np.bitwise_or.reduceat(each[name], starts)
    groups["passed"] = _last_passed(each, starts)
    groups["place"] = np.arange(len(groups))

    def labels_at(place: int) -> Labels:
        own = list(members[starts[place] : stops[place]])
        return Labels(own[0].id, own[0].till, b"\n".join(filter(None, (line.raw for line in own))))

    sources, groups["origin"] = in_use(members.origins, groups["origin"])
    origins = [Origin(source.name, labels_at, error_if_repeated=source.error_if_repeated) for source in sources]
    in_order = groups.take(np.argsort(order[starts]))
    return replace(members, rows=in_order, origins=origins)


def _order_starts(rows: NDArray[Any], moments: NDArray[np.float64], span: float) -> NDArray[np.int64]:
    """Where an order begins among rows that are sorted by key. A line far from its order's first stands alone."""
    opens = np.ones(len(rows), bool)
    opens[1:] = (np.diff(rows["key"]) != 0) | (np.diff(rows["segment"]) != 0) | (np.diff(rows["pipe"]) != 0)
    stands_alone = rows["operation"] != Operation.ADD
    opens[1:] |= stands_alone[1:] | stands_alone[:-1]
    opens[1:] |= np.abs(np.diff(moments)) > span  # Receipt numbers repeat.
    firsts = np.flatnonzero(opens)[np.cumsum(opens) - 1]
    is_far = np.abs(moments - moments[firsts]) > span
    opens[1:] |= is_far[1:] | is_far[:-1]
    return np.flatnonzero(opens)


def _last_passed(rows: NDArray[Any], starts: NDArray[np.int64]) -> NDArray[np.uint8]:
    """For each group, the conditions that a line passed after the last one that failed them."""
    passed = np.zeros(len(starts), np.uint8)
    numbers = np.arange(1, len(rows) + 1)
    stated = int(np.bitwise_or.reduce(rows["passed"]))
    for bit in (1 << place for place in range(stated.bit_length())):
        last_pass = np.maximum.reduceat(numbers * (rows["passed"] & bit > 0), starts)
        last_fail = np.maximum.reduceat(numbers * (rows["failed"] & bit > 0), starts)
        passed[last_pass > last_fail] |= bit
    return passed
