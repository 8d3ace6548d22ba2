"""Brings together the line items of a file, in which they may lie in any order.

Each block becomes `Runs` of plain numbers at once. When all have come, they are joined into orders, and the orders are
given by time. In a file that is in order already, neither step moves a line. What memory cannot hold waits in `Piles`:
by key to be joined, and then by time to be sorted.

If `seams` finds that it is several exports, they count as the files that they were. Otherwise an order's lines are
joined across any header that comes again.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, count, islice
from typing import Any

import numpy as np
import pyarrow as pa

from streammine.baskets import Batch
from streammine.baskets.digests import digest_texts
from streammine.baskets.piles import PILES, Piles
from streammine.errors import SettingsError
from streammine.formats.arrays import as_dictionary, contiguous, digests, run_starts, to_list
from streammine.formats.context import InputContext
from streammine.formats.joining.advice import ENOUGH_TO_DOUBT_THE_ID, LONE_LINES, point_out_span
from streammine.formats.joining.coverage import Coverage, extents_of
from streammine.formats.joining.orders import LINE_COLUMNS, OrderReader
from streammine.formats.joining.runs import Columns, Runs, joined, narrowed
from streammine.formats.joining.seams import clash_with_each_other, repeat_each_other, seams_at_repeats
from streammine.formats.line_columns import RUNS, LineColumns
from streammine.formats.records import LineItem, Use
from streammine.model import Operation

MEMORY_BYTES = 128 << 20
_PAGE = 16_000
_FEW_VALUES = ("quantity", "status", "till", "segment")


class FileJoiner(ExitStack):
    """Takes all the lines, and then gives the baskets."""

    def __init__(self, context: InputContext, use: Use) -> None:
        super().__init__()
        self._context = context
        self._use = use
        self._files = context.files or {context.name: 0}
        self._seams = np.array(context.seams if context.files else [], np.int64)
        """The lines after which a further one of those begins."""
        self._extents: list[Columns] = []
        self._distinct = {name: defaultdict[Any, int](count().__next__) for name in _FEW_VALUES}
        """The place of each distinct value. A new one takes the next."""
        self._items = pa.array([], pa.string())
        """The distinct items, which Arrow looks up far more quickly than Python would."""
        self._by_key = self.enter_context(Piles(_pile_by_key, Runs.concatenate, Runs.take, MEMORY_BYTES))
        self._pile_starts: np.ndarray | None = None
        self._keyed: dict[str, LineItem] = {}
        """The last version of each line that has a key of its own."""
        self._lines = 0
        self._has_money = False

    def add(self, lines: Sequence[LineItem], columns: LineColumns | None) -> None:
        self._keyed |= {line.key: line for line in lines if line.key is not None}
        self._add_lines([line for line in lines if line.key is None])
        if columns:
            self._add_columns(columns)

    def baskets(self) -> Iterator[Batch]:
        """Yield the baskets, oldest first unless the input is alone. Those of equal time keep the order of the file."""
        self._add_lines([line for line in self._keyed.values() if line.id])
        piles: Iterable[Runs] = self._orders()
        piles = chain(iter(list(islice(piles, 1))), piles)  # The first settles the files.
        is_alone = self._use == "alone" and not len(self._seams)
        piles = piles if is_alone else self._piled_by_time(piles)
        coverage = Coverage(self._extents, self._seams)
        reader = OrderReader(self._distinct, self._items, self._files, self._context, has_money=self._has_money)
        for orders in piles:
            rows = np.arange(len(orders)) if is_alone else np.argsort(_moments(orders), kind="stable")
            coverage.note_orders(orders.heads["file"].take(rows), orders.heads["time"].take(rows))
            for start in range(0, len(rows), _PAGE):
                page = orders.take(rows[start : start + _PAGE])
                baskets = reader.baskets(page, with_keys=not is_alone)
                baskets.rows["operation"] = Operation.ADD if self._use == "added" else Operation.STATE
                coverage.mark(baskets.rows, page.heads)
                yield reader.account_for(baskets, page)

    def _add_columns(self, columns: LineColumns) -> None:
        table = columns.runs
        line_count = len(columns.places[0])
        lines = dict(zip(LINE_COLUMNS, map(self._places, LINE_COLUMNS, columns.values, columns.places), strict=True))
        lines["amount"] = np.zeros(line_count, np.int8) if columns.amounts is None else narrowed(columns.amounts)
        heads = {
            "key": digests(contiguous(table["id"])),
            "time": table["time"].to_numpy(),
            "number": narrowed(table["number"].to_numpy()),
            "customer": np.zeros(len(table), np.int8) if columns.customers is None else columns.customers,
            "length": narrowed(np.diff(columns.starts, append=line_count)),
            "order_sum": np.full(len(table), np.nan, np.float32),
        }
        if columns.order_sums is not None:
            heads["order_sum"] = np.fmax.reduceat(columns.order_sums, columns.starts)
        for name in "till", "segment":
            encoded = as_dictionary(contiguous(table[name]))
            heads[name] = self._places(name, to_list(encoded.dictionary), np.asarray(encoded.indices))
        runs = Runs(heads, contiguous(table["id"]), lines)
        self._by_key.add(runs, runs.nbytes)
        self._has_money |= columns.amounts is not None
        self._lines += line_count

    def _places(self, name: str, values: Any, places: np.ndarray) -> np.ndarray:
        """Return places among a block's values as places among the file's."""
        if name == "item":
            known = pa.concat_arrays([self._items, pa.array(values, pa.string())]).dictionary_encode()
            own = np.asarray(known.indices)[len(self._items) :]
            self._items = known.dictionary
            return narrowed(own).take(places)
        return narrowed(np.fromiter(map(self._distinct[name].__getitem__, values), np.int32)).take(places)

    def _add_lines(self, lines: list[LineItem]) -> None:
        """Add line items that were read by row."""
        if lines:
            table = pa.table({name: [getattr(line, name) for line in lines] for name in RUNS.names}, RUNS)
            customers = digest_texts([line.customer for line in lines])
            parts = self._context.part_of(table["number"].to_numpy())
            shared = table.drop_columns("number").append_column("customer", pa.array(customers))
            starts = run_starts(shared.append_column("part", pa.array(parts)))
            values = [[getattr(line, name) for line in lines] for name in LINE_COLUMNS]
            places = [np.arange(len(lines))] * len(values)
            has_money = any(line.amount is not None for line in lines)
            amounts = np.array([line.amount or 0 for line in lines]) if has_money else None
            sums = np.array([line.order_sum for line in lines])
            self._add_columns(LineColumns(table.take(starts), starts, values, places, amounts, customers[starts], sums))

    def _orders(self) -> Iterator[Runs]:
        """Yield all the orders, as many at a time as memory holds."""
        keys = 0
        for runs in self._by_key:
            orders, own_keys = joined(runs, self._context.settings.same_visit, self._seams)
            if not keys and len(seams := self._possible_seams(runs, orders)):  # Piles by key are fair samples.
                orders, own_keys = self._as_exports(runs, seams) or (orders, own_keys)
            self._extents.append(extents_of(orders.heads))
            del runs
            keys += own_keys
            if len(orders) > own_keys:
                point_out_span(self._context, logging.WARNING)
            yield orders
        if keys == self._lines >= ENOUGH_TO_DOUBT_THE_ID and not self._context.knows_basket_id:
            raise SettingsError(f"{self._context.name}: {LONE_LINES}")

    def _possible_seams(self, runs: Runs, orders: Runs) -> np.ndarray:
        """Return where a table repeats its header, or where JSON, which has none, repeats its lines."""
        context = self._context
        is_json = context.plan and context.plan.shape == "JSON"
        lie_apart = is_json and np.count_nonzero(np.diff(runs.heads["key"])) >= len(orders)
        if lie_apart and not context.files:
            return seams_at_repeats(runs)
        return np.array(sorted(context.repeated_headers), np.int64)

    def _as_exports(self, runs: Runs, seams: np.ndarray) -> tuple[Runs, int] | None:
        """Part the input if it is several exports, and then return what `joined` makes of those."""
        context = self._context
        span = context.settings.same_visit
        orders, keys = joined(runs, span, seams)
        if repeat_each_other(orders):
            context.notice("it holds several exports that overlap, and each receipt counts once")
        elif clash_with_each_other(orders, span):
            context.notice("it holds several exports that give the same numbers to different receipts")
        else:
            return None
        self._seams = seams
        self._files = {f"{context.name} (export {number + 1})": 0 for number in range(len(seams) + 1)}
        return orders, keys

    def _piled_by_time(self, parts: Iterable[Runs]) -> Iterable[Runs]:
        piles = self.enter_context(Piles(self._pile_by_time, Runs.concatenate, Runs.take, MEMORY_BYTES))
        for orders in parts:
            piles.add(orders, orders.nbytes)
        return piles

    def _pile_by_time(self, orders: Runs) -> np.ndarray:
        moments = _moments(orders)
        if self._pile_starts is None:  # Piles by key are fair samples, so the first orders show how times are spread.
            self._pile_starts = np.sort(moments)[np.arange(1, PILES) * len(moments) // PILES]
        return self._pile_starts.searchsorted(moments)


def _pile_by_key(runs: Runs) -> np.ndarray:
    return runs.heads["key"] % PILES


def _moments(orders: Runs) -> np.ndarray:
    """Return complex numbers, which NumPy sorts by time and then by line. Orders with no time come first."""
    moments = np.empty(len(orders), complex)
    moments.real = np.fmax(orders.heads["time"], -np.inf)
    moments.imag = orders.heads["number"]
    return moments
