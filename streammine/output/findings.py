"""What `mine` prints."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from streammine.batch import SegmentResult
from streammine.batch.results import companion_rows
from streammine.output.findings_tables import print_tables
from streammine.output.results import print_result
from streammine.output.spreadsheet import records_as_csv, rule_columns
from streammine.settings.batch import MineSettings


def print_findings(results: Sequence[SegmentResult], settings: MineSettings, *, has_names: bool) -> None:
    batches = (batch for result in results for batch in result.ranked(settings.sort))
    print_result(
        settings,
        json_batches=lambda: batches,
        csv_lines=lambda: _as_csv(chain.from_iterable(batches), settings, has_names),
        print_tables=lambda: print_tables(results, settings),
    )


def _as_csv(patterns: Iterable[Any], settings: MineSettings, has_names: bool) -> Iterator[str]:
    if settings.patterns == "rules":
        columns = rule_columns(trend=False)
    elif settings.patterns == "companions":
        patterns = companion_rows(patterns)
        columns = ["segment", "item", "name", "item_count", "rank", "companion", "companion_name"]
        columns += ["count", "confidence", "lift", "adjusted_lift"]
    else:
        columns = ["segment", "items", "names", "count", "support"]
        columns += ["expected", "adjusted_lift", "strength"] if settings.patterns == "bundles" else []
    return records_as_csv(patterns, columns, segments=bool(settings.segment_field), names=has_names)
