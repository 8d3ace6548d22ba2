"""What `compare` prints."""

import logging
from collections.abc import Iterator, Sequence

from rich.table import Column, Table
from rich.text import Text

from streammine.output.results import print_result
from streammine.output.screen import console, print_line, spaced
from streammine.output.spreadsheet import records_as_csv
from streammine.output.text import counted, printable, segment_prefix
from streammine.settings.batch import CompareSettings
from streammine.shoppers import Comparison, ItemDifference, SideTotals

log = logging.getLogger(__name__)

_LINES_EACH_WAY = 10
_LINES_PER_SEGMENT = 3
_DECIMALS = {"expected": 1, "amount": 2, "expected_amount": 2}
_ONLY = {"focus": "only here", "against": "none here"}


def print_comparisons(comparisons: Sequence[Comparison], settings: CompareSettings) -> None:
    note = next(filter(None, (each.note for each in comparisons)), None)
    if note:
        log.warning("%s", note)
    if not any(each.differences for each in comparisons):
        log.info("no item differs by more than chance")
    print_result(
        settings,
        json_batches=lambda: (each.differences for each in comparisons),
        csv_lines=lambda: _as_csv(comparisons),
        print_tables=lambda: _print_tables(comparisons, settings),
    )


def _as_csv(comparisons: Sequence[Comparison]) -> Iterator[str]:
    rows = [row for each in comparisons for row in each.differences]
    columns = ["segment", "item", "name", *_figures(comparisons), "only"]
    has_names = any(row.name for row in rows)
    return records_as_csv(rows, columns, segments=comparisons[0].segment is not None, names=has_names)


def _figures(comparisons: Sequence[Comparison]) -> list[str]:
    """The names of the figures that any of these has."""
    names = ["count", "expected"]
    if any(each.focus.amount is not None for each in comparisons):
        names += ["amount", "expected_amount"]
    if any(each.focus.customers is not None for each in comparisons):
        names.append("customers")
    return names


def _print_tables(comparisons: Sequence[Comparison], settings: CompareSettings) -> None:
    lines = _LINES_EACH_WAY if len(comparisons) == 1 else _LINES_PER_SEGMENT
    limit = None if settings.output_format or settings.top else lines
    for comparison in spaced(comparisons):
        focus = segment_prefix(settings.segment_field, comparison.segment) + printable(settings.focus.text)
        against = printable(settings.against.text) if settings.against else "the rest"
        print_line(f"{focus}: {_in_words(comparison.focus)}", "bold")
        print_line(f"against {against}: {_in_words(comparison.against)}")
        more = [row for row in comparison.differences if row.excess >= 0]
        less = [row for row in comparison.differences if row.excess < 0]
        if len(comparison.differences) == settings.top:
            print_line(f"Of the top {settings.top:,} only:")
        for way, rows in ("more", more), ("less", less):
            if rows:
                _print_way(way, rows, _figures([comparison]), limit)


def _in_words(totals: SideTotals) -> str:
    parts = [counted(totals.baskets, "basket")]
    if totals.customers is not None:
        guests = f" (counting {counted(totals.guests, 'guest')})" if totals.guests else ""
        parts.append(counted(totals.customers, "customer") + guests)
    if totals.amount is not None:
        parts.append(f"sales of {totals.amount:,.2f}")
    return ", ".join(parts)


def _print_way(way: str, rows: Sequence[ItemDifference], figures: list[str], limit: int | None) -> None:
    total = abs(sum(row.excess for row in rows))
    # An item may take less in more baskets.
    verb, size = ("took", f"{total:,.2f}") if "amount" in figures else ("sold", counted(round(total), "sale"))
    console().line()
    console().print(f"{counted(len(rows), 'item')} {verb} {way} than expected, by {size} in all", style="bold")
    columns = [Column(heading, justify="right", no_wrap=True) for heading in (*figures, "change")]
    table = Table(*columns, Column("item", overflow="fold"), box=None, header_style="dim", pad_edge=False)
    for row in rows[:limit]:
        cells = (f"{getattr(row, name):,.{_DECIMALS.get(name, 0)}f}" for name in figures)
        table.add_row(*cells, _change(row), Text(printable(row.name or row.item)))
    console().print(table)
    if limit and len(rows) > limit:
        console().print(f"and {len(rows) - limit:,} more: see --top N, or --output-format table for all", style="dim")


def _change(row: ItemDifference) -> str:
    if row.only:
        return _ONLY[row.only]
    return "" if row.ratio is None else f"{row.ratio - 1:+,.0%}"
