"""Makes baskets of a file's orders, once the lines of each have been brought together."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from streammine.baskets import Baskets, Batch, Labels, Origin, new_rows
from streammine.baskets.columns import in_use
from streammine.formats.arrays import digests
from streammine.formats.context import InputContext
from streammine.formats.discounts import shared_out
from streammine.formats.joining.runs import Columns, Runs
from streammine.formats.joining.statuses import first_objection, order_status
from streammine.formats.records import MAX_BASKET_LINES, BadRecord
from streammine.model import ID_SEPARATOR, OrderStatus

_ROUNDING = 1e-6
LINE_COLUMNS = ("item", "quantity", "status")
"""A line holds the places of these values among the distinct ones, and its amount."""


class OrderReader:
    """Knows the distinct values of a file's lines, and what each means for a basket."""

    def __init__(
        self,
        distinct: Mapping[str, Iterable[Any]],
        items: pa.Array,
        files: Mapping[str, int],
        context: InputContext,
        *,
        has_money: bool,
    ) -> None:
        """`files` says how many lines to take off the numbers of each one's lines."""
        self._context = context
        self._has_money = has_money
        self._files = list(files)
        self._lines_before = np.array(list(files.values()))
        self._values = {name: np.fromiter(distinct[name], object) for name in ("quantity", "status")}
        self._values["item"] = items.to_numpy(zero_copy_only=False)
        self._segments = list(distinct["segment"])
        self._tills = pa.array(list(distinct["till"]), pa.string())
        self._till_digests = digests(self._tills)
        self._names = context.items.of_codes(self._values["item"].tolist())
        self._are_items = np.fromiter(map(bool, self._names), bool)
        self._quantities = self._values["quantity"].astype(float)
        statuses = [[order_status(each, is_void=is_void) for each in distinct["status"]] for is_void in (False, True)]
        self._statuses = np.array(statuses, np.uint8)

    def baskets(self, page: Runs, *, with_keys: bool) -> Baskets:
        """A basket for each order of the page."""
        heads = page.heads
        lines = page.lines
        starts = page.bounds[:-1]
        quantities = self._quantities.take(lines["quantity"])
        is_item = self._are_items.take(lines["item"])
        chosen = slice(None) if is_item.all() else is_item
        rows = new_rows(heads["length"] if is_item.all() else np.add.reduceat(is_item, starts, dtype=np.int64))
        for name in "time", "last_time", "customer":
            rows[name] = heads[name]
        rows["number"] = heads["number"] - self._lines_before.take(heads["file"])
        rows["origin"] = heads["file"]
        rows["till"] = self._till_digests.take(heads["till"])
        if with_keys:
            rows["key"] = heads["key"]
        if self._statuses.any():
            statuses = self._statuses[(quantities < 0).astype(int), lines["status"]]
            rows["passed"], rows["failed"], rows["needed"] = np.bitwise_or.reduceat(statuses, starts).T
        segments, rows["segment"] = in_use(self._segments, heads["segment"])
        amounts = lines["amount"].astype(np.int64)
        if not np.isnan(heads["order_sum"]).all():
            amounts = shared_out(amounts, starts, heads["order_sum"], are_net=self._context.states_order_net)
        labels_at = partial(_labels_at, page.ids, self._tills.take(heads["till"]))
        return Baskets(
            rows,
            lines["item"][chosen].astype(np.uint32),
            self._names,
            quantities[chosen],
            amounts[chosen] if self._has_money else None,
            segments=segments,
            origins=[Origin(name, labels_at) for name in self._files],
            currencies=self._context.amounts.currencies,
        )

    def account_for(self, baskets: Baskets, page: Runs) -> Batch:
        """The batch of these baskets, which counts those that are no sale and rejects those that are too long.

        An order that is no sale stays in it, since it may restate one that was.
        """
        batch = Batch()
        rows = baskets.rows
        bounds = page.bounds
        quantities = self._quantities.take(page.lines["quantity"]) * self._are_items.take(page.lines["item"])
        sells = np.add.reduceat(quantities, bounds[:-1]) > _ROUNDING
        is_plain = sells & ((rows["failed"] | rows["needed"]) == 0)
        is_plain &= np.diff(bounds) <= min(MAX_BASKET_LINES, self._context.settings.max_basket_items)
        is_kept = np.ones(len(rows), bool)
        for at in np.flatnonzero(~is_plain).tolist():
            status = OrderStatus(*rows[["passed", "failed", "needed"]][at].item())
            lines = {name: page.lines[name][bounds[at] : bounds[at + 1]] for name in LINE_COLUMNS}
            try:
                self._account_for_order(batch, lines, status)
            except BadRecord as bad:
                batch.rejected += baskets[at : at + 1].rejected(bad.reason, bad.detail)
                is_kept[at] = False
        batch.baskets = baskets if is_kept.all() else baskets[is_kept]
        return batch

    def _account_for_order(self, batch: Batch, lines: Columns, status: OrderStatus) -> None:
        counts = ~np.isnan(self._quantities.take(lines["quantity"]))  # The reader has accounted for struck ones.
        codes, quantities, statuses = (self._values[name][lines[name][counts]].tolist() for name in LINE_COLUMNS)
        if not status.is_sale:
            sold = sum(bool(code) and quantity > 0 for code, quantity in zip(codes, quantities, strict=True))
            if sold:
                batch.leave_out(first_objection(statuses, status), sold)
        elif len(codes) > MAX_BASKET_LINES:
            raise BadRecord("too_large", f"the basket has over {MAX_BASKET_LINES:,} lines; check --basket-field")
        elif any(codes) or any(quantities):
            batch.empty += not self._context.items.basket(codes, list(map(Decimal, quantities)))


def _labels_at(ids: pa.Array, tills: pa.Array, place: int) -> Labels:
    receipt = ids[place].as_py()
    till = tills[place].as_py()
    return Labels(receipt.removeprefix(till + ID_SEPARATOR) if till else receipt, till)
