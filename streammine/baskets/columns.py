"""Many baskets in a few arrays.

A basket is a row of `rows`, which names a stretch of the line arrays. A line's code is a place in `names`:

    rows    start 0, stop 2, time 09:12      codes  0 1 0      names  tea, jam
            start 2, stop 3, time 09:30

So choosing or ordering baskets copies only their rows. Ids, tills and customers are held as digests. Their text, and
the records as they came, stay with each row's `Origin`, which is asked only for messages and is never stored.

>>> baskets = Baskets.of([Basket(["tea", "jam"], id="1"), Basket(["tea"], id="2")])
>>> [(basket.id, basket.items) for basket in baskets[1:]]
[('2', ['tea'])]
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streammine.baskets.digests import digest_texts
from streammine.model import ID_SEPARATOR, Basket, Operation, OrderStatus, Rejected, flattened

ROW = np.dtype(
    [
        ("start", "i8"),
        ("stop", "i8"),
        ("key", "i8"),  # the digest of `receipt_of(till, id)`, or 0 if no later record could name this basket
        ("key_on_any_till", "i8"),  # for a whole basket that has a till, the digest of its id alone
        ("till", "i8"),
        ("customer", "i8"),
        ("time", "f8"),  # of its first line, or NaN
        ("last_time", "f8"),  # of its last line; NaN if that is `time`
        ("received", "f8"),
        ("covered_from", "f8"),  # its file holds every line of this order that was sold between these two times
        ("covered_to", "f8"),
        ("number", "i8"),  # its line or offset
        ("origin", "i4"),
        ("place", "i4"),  # within its origin
        ("segment", "i4"),
        ("pipe", "i4"),  # for line items from a pipe, a random number for each export in it, and else 0
        ("operation", "u1"),
        ("passed", "u1"),  # with the next two, its `OrderStatus`
        ("failed", "u1"),
        ("needed", "u1"),
    ],
    align=True,
)
_BLANK_ROW = np.zeros(1, ROW)
_BLANK_ROW[["time", "last_time", "received", "covered_from", "covered_to"]] = np.nan, np.nan, np.nan, -np.inf, np.inf


def new_rows(lengths: NDArray[np.integer]) -> NDArray[Any]:
    """Rows for whole baskets of so many lines each, all from one origin, with no ids and no times."""
    rows = np.repeat(_BLANK_ROW, len(lengths))
    rows["stop"] = np.cumsum(lengths)
    rows["start"] = rows["stop"] - lengths
    rows["place"] = np.arange(len(rows))
    return rows


def copy_rows(*parts: NDArray[Any]) -> NDArray[Any]:
    """The rows of these arrays in a new one. NumPy's own copy goes field by field, and takes 17 times as long."""
    return np.concatenate([part.view((np.void, ROW.itemsize)) for part in parts]).view(ROW)


def receipt_of(till: str | None, basket_id: str | None) -> str | None:
    """The text that tells a receipt from those of other tills."""
    return till + ID_SEPARATOR + basket_id if till and basket_id else basket_id


class Labels(NamedTuple):
    """The texts of one basket that its row does not hold."""

    id: str | None = None
    till: str | None = None
    raw: bytes = b""
    line_key: str | None = None


def _no_labels(place: int) -> Labels:
    return Labels()


def _labels_of(baskets: Sequence[Basket], place: int) -> Labels:
    basket = baskets[place]
    return Labels(basket.id, basket.till, basket.raw, basket.line_key)


class Origin(NamedTuple):
    """Where some baskets were read. A reader's can be pickled, so that its baskets can wait on disk."""

    name: str = ""
    labels_at: Callable[[int], Labels] = _no_labels
    has_line_keys: bool = False
    error_if_repeated: str = ""
    """Set if its receipts are numbered by other columns than earlier ones, so that they may be the same unnoticed."""


@dataclass(frozen=True, eq=False, slots=True)
class Baskets:
    """Baskets, or changes to baskets, in the order in which they take effect."""

    rows: NDArray[Any]
    codes: NDArray[np.uint32]
    names: Sequence[str]
    """Clean item codes. One may stand here more than once, or be in no basket."""
    quantities: NDArray[np.float64] | None = None
    amounts: NDArray[np.int64] | None = None
    segments: Sequence[str | None] = (None,)
    """Each once."""
    origins: Sequence[Origin] = (Origin(),)
    currencies: frozenset[str] = frozenset()
    """Those that their input has named. Amounts in several cannot be added up."""

    @staticmethod
    @cache
    def none() -> "Baskets":
        return Baskets(new_rows(np.zeros(0, np.int64)), np.zeros(0, np.uint32), ())

    @classmethod
    def of(cls, baskets: Sequence[Basket]) -> "Baskets":
        """The columns of baskets that were read one by one."""
        if not baskets:
            return cls.none()
        names = flattened(each.items for each in baskets)
        rows = new_rows(np.array([len(each.items) for each in baskets]))
        rows["time"] = [each.time for each in baskets]
        rows["received"] = [each.received for each in baskets]
        rows["number"] = [each.number for each in baskets]
        rows["operation"] = [each.operation for each in baskets]
        rows["passed"], rows["failed"], rows["needed"] = zip(*(each.status for each in baskets), strict=True)
        rows["customer"] = digest_texts([each.customer for each in baskets])
        set_keys(rows, [each.id for each in baskets], [each.till for each in baskets])
        segments, rows["segment"] = _numbered([each.segment for each in baskets])
        sources, rows["origin"] = _numbered([each.source for each in baskets])
        has_line_keys = any(each.line_key for each in baskets)
        origins = [Origin(source, partial(_labels_of, baskets), has_line_keys) for source in sources]
        lengths = rows["stop"] - rows["start"]
        quantities = _line_column([each.quantities for each in baskets], lengths, 1.0)
        amounts = _line_column([each.amounts for each in baskets], lengths, 0)
        codes = np.arange(len(names), dtype=np.uint32)
        return cls(rows, codes, names, quantities, amounts, segments, origins)

    @classmethod
    def concatenate(cls, parts: Sequence["Baskets"]) -> "Baskets":
        """The baskets of all the parts. A single part is not copied."""
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else cls.none()
        parts = [part.compact() if part.is_sparse else part for part in parts]
        rows = copy_rows(*(part.rows for part in parts))
        segments = {name: None for part in parts for name in part.segments}
        number_of_segment = {name: number for number, name in enumerate(segments)}
        names: list[str] = []
        origins: list[Origin] = []
        codes = []
        lines = 0
        done = 0
        for part in parts:
            its_rows = rows[done : done + len(part)]
            done += len(part)
            its_rows["start"] += lines
            its_rows["stop"] += lines
            its_rows["origin"] += len(origins)
            its_rows["segment"] = np.take([number_of_segment[name] for name in part.segments], its_rows["segment"])
            codes.append(part.codes + np.uint32(len(names)))
            lines += len(part.codes)
            names += part.names
            origins += part.origins
        lengths = np.array([len(part.codes) for part in parts])
        return cls(
            rows,
            np.concatenate(codes),
            names,
            _line_column([part.quantities for part in parts], lengths, 1.0),
            _line_column([part.amounts for part in parts], lengths, 0),
            list(segments),
            origins,
            frozenset().union(*(part.currencies for part in parts)),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Baskets":
        """The baskets of a slice, of some row numbers, or of a mask. They share these lines."""
        if isinstance(chosen, slice):
            return replace(self, rows=self.rows[chosen])
        # These two copy a row whole, where indexing would go field by field.
        return replace(self, rows=self.rows.compress(chosen) if chosen.dtype == bool else self.rows.take(chosen))

    def __iter__(self) -> Iterator[Basket]:
        return map(self.at, range(len(self)))

    @property
    def lengths(self) -> NDArray[np.int64]:
        lengths: NDArray[np.int64] = self.rows["stop"] - self.rows["start"]
        return lengths

    @property
    def moments(self) -> NDArray[np.float64]:
        """Each basket's own time, else its arrival, else NaN."""
        return np.where(np.isnan(self.rows["time"]), self.rows["received"], self.rows["time"])

    @property
    def has_line_keys(self) -> bool:
        """Whether some may be line items with keys of their own."""
        return any(origin.has_line_keys for origin in self.origins)

    @property
    def may_be_repeated(self) -> bool:
        return any(origin.error_if_repeated for origin in self.origins)

    @property
    def is_sparse(self) -> bool:
        """Whether most of the lines or names are those of other baskets."""
        return bool(2 * self.lengths.sum() < max(len(self.codes), len(self.names)))

    def compact(self) -> "Baskets":
        """A copy with only the lines, names, segments and origins of these baskets, its lines in their order."""
        lengths = self.lengths
        lines = spans(self.rows["start"], lengths)
        rows = copy_rows(self.rows)
        rows["stop"] = np.cumsum(lengths)
        rows["start"] = rows["stop"] - lengths
        names, codes = in_use(self.names, self.codes.take(lines))
        segments, rows["segment"] = in_use(self.segments, rows["segment"])
        origins, rows["origin"] = in_use(self.origins, rows["origin"])
        quantities = None if self.quantities is None else self.quantities.take(lines)
        amounts = None if self.amounts is None else self.amounts.take(lines)
        return Baskets(rows, codes, names, quantities, amounts, segments, origins, self.currencies)

    def by_segment(self) -> Iterator[tuple[str | None, NDArray[np.int64]]]:
        """Each segment in the order of its first basket, with the numbers of its rows."""
        numbers = self.rows["segment"].astype(np.min_scalar_type(len(self.segments)))  # which sorts by radix
        order = np.argsort(numbers, kind="stable")
        sizes = np.bincount(numbers)
        present = np.flatnonzero(sizes)
        ends = sizes.cumsum()[present]
        starts = ends - sizes[present]
        for number, start, end in np.column_stack([present, starts, ends])[order[starts].argsort()].tolist():
            yield self.segments[number], order[start:end]

    def labels_at(self, number: int) -> Labels:
        origin: Origin = self.origins[self.rows["origin"][number]]
        return origin.labels_at(int(self.rows["place"][number]))

    def at(self, number: int) -> Basket:
        """One basket as an object. Its customer is only a digest by now, and is left out."""
        row = dict(zip(ROW.names or (), self.rows[number].item(), strict=True))
        lines = slice(row["start"], row["stop"])
        origin = self.origins[row["origin"]]
        labels = origin.labels_at(row["place"])
        return Basket(
            items=[self.names[code] for code in self.codes[lines].tolist()],
            id=labels.id,
            time=None if math.isnan(row["time"]) else row["time"],
            segment=self.segments[row["segment"]],
            received=None if math.isnan(row["received"]) else row["received"],
            source=origin.name,
            number=row["number"],
            raw=labels.raw,
            till=labels.till,
            status=OrderStatus(row["passed"], row["failed"], row["needed"]),
            operation=Operation(row["operation"]),
            quantities=None if self.quantities is None else self.quantities[lines].tolist(),
            amounts=None if self.amounts is None else self.amounts[lines].tolist(),
            line_key=labels.line_key,
        )

    def rejected(self, reason: str, detail: str) -> list[Rejected]:
        """All these baskets as rejected records. One whose record is not at hand is written as JSON."""
        rejects = []
        for basket in self:
            fields = {"id": basket.id, "ts": basket.time, "segment": basket.segment, "items": basket.items}
            raw = basket.raw or msgspec.json.encode({name: each for name, each in fields.items() if each is not None})
            rejects.append(Rejected(reason, detail, basket.source, basket.number, raw))
        return rejects


def set_keys(rows: NDArray[Any], ids: Sequence[str | None], tills: Sequence[str | None]) -> None:
    """Fill in the digests of rows that have their times and operations."""
    # Receipt numbers repeat, so a whole basket without a time cannot be known again.
    is_whole = rows["operation"] == Operation.WHOLE
    is_known = ~(is_whole & np.isnan(rows["time"]))
    rows["till"] = digest_texts(tills)
    rows["key"] = digest_texts(ids) * is_known
    if rows["till"].any():
        rows["key_on_any_till"] = rows["key"] * (is_whole & (rows["till"] > 0))
        rows["key"] = digest_texts(list(map(receipt_of, tills, ids))) * is_known


def spans(starts: NDArray[np.integer], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The numbers of each span in turn.

    >>> spans(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    ends = np.cumsum(lengths)
    numbers: NDArray[np.int64] = np.repeat(starts - (ends - lengths), lengths)
    return numbers + np.arange(len(numbers))


def in_use(values: Sequence[Any], places: NDArray[np.integer]) -> tuple[list[Any], NDArray[np.uint32]]:
    """The values that these places point to, and the places among those."""
    is_used = np.zeros(len(values), bool)
    is_used[places] = True
    used = np.flatnonzero(is_used)
    new_places = np.empty(len(values), np.uint32)
    new_places[used] = np.arange(len(used))
    return list(map(values.__getitem__, used.tolist())), new_places.take(places)


def _numbered(values: list[Any]) -> tuple[list[Any], list[int]]:
    """The distinct values, and the place of each value among them."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), list(map(places.__getitem__, values))


def _line_column(parts: Sequence[Any], lengths: NDArray[np.int64], default: float) -> NDArray[Any] | None:
    """The parts as one column, with the default for the lines of a part that is None. None if all are."""
    if all(part is None for part in parts):
        return None
    sized = zip(parts, lengths.tolist(), strict=True)
    filled = [[default] * length if part is None else part for part, length in sized]
    if any(isinstance(part, np.ndarray) for part in filled):
        return np.concatenate(filled, dtype=type(default), casting="unsafe")
    return np.array(flattened(filled), type(default))
