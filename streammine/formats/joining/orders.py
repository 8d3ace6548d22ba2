"""Makes baskets of a file's orders, once the lines of each have been brought together."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from streammine.baskets import Baskets, Batch, Labels, Origin, new_rows
from streammine.formats.arrays import digests, to_list
from streammine.formats.context import InputContext
from streammine.formats.discounts import shared_out
from streammine.formats.joining.statuses import first_objection, order_status
from streammine.formats.records import MAX_BASKET_LINES, BadRecord
from streammine.model import ID_SEPARATOR, OrderStatus

_ROUNDING = 1e-6
LINE_COLUMNS = ("item", "quantity", "status")
LINE = np.dtype([*((name, np.int32) for name in LINE_COLUMNS), ("amount", np.int64)])
"""A line is the places of its values among the distinct ones, and its amount."""


class OrderReader:
    """Knows the distinct values of a file's lines, and what each means for a basket."""

    def __init__(self, distinct: Mapping[str, Iterable[Any]], context: InputContext, *, has_money: bool) -> None:
        self._context = context
        self._has_money = has_money
        self._values = {name: np.fromiter(values, object) for name, values in distinct.items()}
        self._names = context.items.of_codes(list(distinct["item"]))
        self._are_items = np.fromiter(map(bool, self._names), bool)
        self._quantities = self._values["quantity"].astype(float)
        statuses = [[order_status(each, is_void=is_void) for each in distinct["status"]] for is_void in (False, True)]
        self._statuses = np.array(statuses, np.uint8)

    def baskets(self, page: pa.RecordBatch, lines: np.ndarray, offsets: np.ndarray, *, with_keys: bool) -> Baskets:
        """A basket for each row of the page, whose lines begin at its offset."""
        is_item = self._are_items.take(lines["item"])
        quantities = self._quantities.take(lines["quantity"])
        rows = new_rows(np.add.reduceat(is_item, offsets[:-1], dtype=np.int64))
        for name in "time", "last_time", "number", "customer":
            rows[name] = page[name].to_numpy(zero_copy_only=False)
        rows["till"] = digests(page["till"])
        if with_keys:
            rows["key"] = digests(page["id"])
        if self._statuses.any():
            statuses = self._statuses[(quantities < 0).astype(int), lines["status"]]
            rows["passed"], rows["failed"], rows["needed"] = np.bitwise_or.reduceat(statuses, offsets[:-1]).T
        segments = page["segment"].dictionary_encode(null_encoding="encode")
        rows["segment"] = segments.indices
        amounts = lines["amount"]
        sums = page["order_sum"].to_numpy()
        if not np.isnan(sums).all():
            amounts = shared_out(amounts, offsets[:-1], sums, are_net=self._context.states_order_net)
        return Baskets(
            rows,
            lines["item"][is_item].astype(np.uint32),
            self._names,
            quantities[is_item],
            amounts[is_item] if self._has_money else None,
            segments=to_list(segments.dictionary),
            origins=[Origin(self._context.name, partial(_labels_at, page["id"], page["till"]))],
            currencies=self._context.amounts.currencies,
        )

    def account_for(self, baskets: Baskets, lines: np.ndarray, offsets: np.ndarray) -> Batch:
        """The batch of these baskets, which counts those that are no sale and rejects those that are too long.

        An order that is no sale stays in it, since it may restate one that was.
        """
        batch = Batch()
        rows = baskets.rows
        quantities = self._quantities.take(lines["quantity"]) * self._are_items.take(lines["item"])
        sells = np.add.reduceat(quantities, offsets[:-1]) > _ROUNDING
        is_plain = sells & ((rows["failed"] | rows["needed"]) == 0)
        is_plain &= np.diff(offsets) <= min(MAX_BASKET_LINES, self._context.settings.max_basket_items)
        is_kept = np.ones(len(rows), bool)
        for at in np.flatnonzero(~is_plain).tolist():
            status = OrderStatus(*rows[["passed", "failed", "needed"]][at].item())
            try:
                self._account_for_order(batch, lines[offsets[at] : offsets[at + 1]], status)
            except BadRecord as bad:
                batch.rejected += baskets[at : at + 1].rejected(bad.reason, bad.detail)
                is_kept[at] = False
        batch.baskets = baskets if is_kept.all() else baskets[is_kept]
        return batch

    def _account_for_order(self, batch: Batch, lines: np.ndarray, status: OrderStatus) -> None:
        lines = lines[~np.isnan(self._quantities.take(lines["quantity"]))]  # The reader has accounted for struck ones.
        codes, quantities, statuses = (self._values[name][lines[name]].tolist() for name in LINE_COLUMNS)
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
