"""What `explain --every` prints."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import msgspec
from rich.bar import Bar
from rich.table import Column, Table
from rich.text import Text

from streammine.batch.over_time import PeriodCount, PeriodCounts, RulePeriodCount
from streammine.output.results import print_result
from streammine.output.screen import console, spaced
from streammine.output.spreadsheet import rows_as_csv
from streammine.output.text import figure, segment_prefix, side
from streammine.settings.batch import ExplainSettings

_BAR_WIDTH = 24


def print_periods(found: PeriodCounts, settings: ExplainSettings, names: Mapping[str, str]) -> None:
    header = (RulePeriodCount if len(found.sides) > 1 else PeriodCount).__struct_fields__
    print_result(
        settings,
        json_batches=lambda: [found.periods],
        csv_lines=lambda: rows_as_csv(header, map(msgspec.structs.astuple, found.periods)),
        print_tables=lambda: _print_tables(found, settings, names),
    )


def _print_tables(found: PeriodCounts, settings: ExplainSettings, names: Mapping[str, str]) -> None:
    subject = " => ".join(side(items, names) for items in found.sides)
    for segment, periods in spaced(groupby(found.periods, lambda period: period.segment)):
        console().print(Text(segment_prefix(settings.segment_field, segment) + subject, "bold"))
        console().print(_table(list(periods), is_rule=len(found.sides) > 1))


def _table(periods: Sequence[PeriodCount], *, is_rule: bool) -> Table:
    """A row for each period, with a bar for the share of its baskets."""
    measures = ("confidence", "lift") if is_rule else ()
    figures = (Column(heading, justify="right", no_wrap=True) for heading in ("baskets", "count", "share", *measures))
    table = Table(Column("from", no_wrap=True), *figures, Column(), box=None, header_style="dim")
    shares = [period.count / max(1, period.baskets) for period in periods]
    for period, start, share in zip(periods, _starts(periods), shares, strict=True):
        values = {name: getattr(period, name) for name in measures}
        cells = ["" if value is None else figure(name, value) for name, value in values.items()]
        bar = Bar(max(shares) or 1, 0, share, width=_BAR_WIDTH, color="cyan")
        percent = f"{share:.1%}" if period.baskets else ""
        table.add_row(start, f"{period.baskets:,}", f"{period.count:,}", percent, *cells, bar)
    return table


def _starts(periods: Sequence[PeriodCount]) -> list[str]:
    """Each period's start, with no more of the time than tells them apart."""
    if isinstance(periods[0].start, int):
        return [f"{period.start:,}" for period in periods]
    starts = [str(period.start)[:19].replace("T", " ") for period in periods]
    needless = next(end for end in (" 00:00:00", ":00", "") if all(start.endswith(end) for start in starts))
    return [start.removesuffix(needless) for start in starts]
