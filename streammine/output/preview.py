"""What `check FILE` shows: how a file is read, its first baskets, and what became of its rows."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import numpy as np

from streammine.baskets import Batch
from streammine.baskets.columns import receipt_of
from streammine.batch.in_memory import WholeInput
from streammine.batch.settling import as_whole_baskets
from streammine.formats import InputSummary
from streammine.model import ID_SEPARATOR, Basket, Rejected, place_of
from streammine.output.text import counted, figure, printable
from streammine.settings.input import InputSettings

_BASKETS_SHOWN = 5
_ITEMS_SHOWN = 6
_LABEL_WIDTH = 20
_BASKETS_TRIED = 200


@dataclass
class _Totals:
    """What has been sold."""

    baskets: int = 0
    times: list[float] = field(default_factory=list)
    """The first and the last, if there are any."""
    amounts: list[int] = field(default_factory=list)
    customers: set[int] = field(default_factory=set)

    def add(self, whole: WholeInput) -> None:
        for log in whole.logs.values():
            snapshot = log.snapshot()
            rows = snapshot.sales_between()
            self.baskets += len(rows)
            sold = snapshot.rows["time"][rows]
            times = self.times + sold[~np.isnan(sold)].tolist()
            self.times = [min(times), max(times)] if times else []
            takings = snapshot.takings_between()
            if takings:
                self.amounts.append(int(takings.amounts.sum()))
            digests = snapshot.customers(rows)
            if digests is not None:
                self.customers.update(digests[digests > 0].tolist())


def preview(name: str, batches: Iterable[Batch], summary: InputSummary, settings: InputSettings) -> Iterator[str]:
    """Read the batches of one input, and yield the lines to show. The plan comes as soon as it is known."""
    zone = settings.timezone
    first: list[Basket] = []
    rejects = Counter[str]()
    first_rejects: dict[str, Rejected] = {}
    priced = WholeInput(settings)
    totals = _Totals()
    yield printable(name)
    for batch in batches:
        had_plan = bool(summary.plans)
        summary.add(batch)
        if not had_plan:
            for plan in summary.plans.values():
                yield from _plan_lines(plan)
        if len(first) < _BASKETS_SHOWN:
            shown = as_whole_baskets([batch.baskets[:_BASKETS_TRIED]], settings)
            sales = (basket for basket in shown if basket.items and basket.status.is_sale)
            first += islice(sales, _BASKETS_SHOWN - len(first))
        if batch.baskets.amounts is None:
            totals.add(WholeInput.of([batch.baskets], settings, priced.codes))
        else:  # A later batch may amend these, and the amount must be the till's.
            priced.add(batch.baskets)
        for record in batch.rejected:
            rejects[record.reason] += 1
            first_rejects.setdefault(record.reason, record)

    totals.add(priced)
    period = ", from {} to {}".format(*(_moment(time, zone) for time in totals.times)) if totals.times else ""
    sections = {
        "first baskets": [_basket(basket, summary.names, zone) for basket in first],
        "read": [counted(totals.baskets, "basket") + period],
        "net amount": [figure("amount", sum(totals.amounts) / 100), *summary.missing_money()] if totals.amounts else [],
        "customers": [f"{len(totals.customers):,}, without guests"] if totals.customers else [],
        "left out": summary.account(),
        "rejected": [_rejection(first_rejects[reason], count) for reason, count in rejects.most_common()],
    }
    for label, texts in sections.items():
        yield from (_line("" if at else label, text) for at, text in enumerate(texts))


def _plan_lines(plan: Mapping[str, str]) -> Iterator[str]:
    """A flag's value is quoted, so that it can be copied into a command."""
    for label, text in plan.items():
        yield _line(label, shlex.quote(text) if label.startswith("-") else text)


def _rejection(first: Rejected, count: int) -> str:
    where = place_of(first.source, first.number)
    return f"{counted(count, 'record')} ({first.reason}), first at {where}: {first.detail}"


def _line(label: str, text: str) -> str:
    return f"  {label:{_LABEL_WIDTH}}{printable(text)}"


def _moment(time: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M}"


def _basket(basket: Basket, names: Mapping[str, str], zone: ZoneInfo) -> str:
    items = [f"{names[item]} ({item})" if item in names else item for item in dict.fromkeys(basket.items)]
    more = [f"{len(items) - _ITEMS_SHOWN:,} more"] if len(items) > _ITEMS_SHOWN else []
    when = None if basket.time is None else _moment(basket.time, zone)
    receipt = receipt_of(basket.till, basket.id) or ""
    labels = receipt.replace(ID_SEPARATOR, "/"), basket.segment, when
    return "  ".join(filter(None, [*labels, " + ".join(items[:_ITEMS_SHOWN] + more)]))
