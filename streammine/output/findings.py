"""What `mine` prints. In a table names come last, so that however long they are, none is cut and figures line up."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from streammine.batch import SegmentResult
from streammine.batch.results import Pattern, companion_rows, substitute_rows
from streammine.model import Rule
from streammine.output.results import print_result
from streammine.output.screen import console, print_line, spaced
from streammine.output.spreadsheet import records_as_csv, rule_columns
from streammine.output.stdout import write_text
from streammine.output.text import counted, figure, printable, rule_text, segment_prefix, side
from streammine.rules import Bundle, Companions, ItemSales, RuleTable, find_bundles, shortlist
from streammine.rules.bundles import least_bundle_count
from streammine.settings.batch import MineSettings
from streammine.settings.rules import RuleSettings
from streammine.shoppers import Substitute, Substitutes

_LINES = 30
_LINES_PER_SEGMENT = 5
_BUNDLES_IN_OVERVIEW = 10
_RULES_IN_OVERVIEW = 10
_SEARCHED = 20_000
"""How far down the rules are read for different findings."""
_OPTIONAL = ("amount", "customers", "value")
_NARROWEST = 7
"""The width of a column that can hold `100.00%`."""


def print_findings(results: Sequence[SegmentResult], settings: MineSettings, *, has_names: bool) -> None:
    batches = (batch for result in results for batch in result.ranked(settings.rule_order))
    print_result(
        settings,
        json_batches=lambda: batches,
        csv_lines=lambda: _as_csv(chain.from_iterable(batches), settings, has_names, _optional_figures(results)),
        print_tables=lambda: _print_tables(results, settings),
    )


def _as_csv(patterns: Iterable[Any], settings: MineSettings, has_names: bool, optional: list[str]) -> Iterator[str]:
    if settings.patterns == "rules":
        columns = rule_columns(trend=False)
    elif settings.patterns == "companions":
        patterns = companion_rows(patterns)
        columns = ["segment", "item", "name", "item_count", "rank", "companion", "companion_name"]
        columns += ["count", "confidence", "lift", "adjusted_lift", *optional]
    elif settings.patterns == "items":
        columns = ["segment", "item", "name", "count", *optional]
    elif settings.patterns == "substitutes":
        patterns = substitute_rows(patterns)
        columns = ["segment", "item", "name", "category", "item_customers", "rank", "substitute", "substitute_name"]
        columns += ["customers", "expected_customers", "count", "expected", "replacement"]
    else:
        columns = ["segment", "items", "names", "count", "support"]
        if settings.patterns == "bundles":
            columns += ["expected", "adjusted_lift", "strength", *optional]
    return records_as_csv(patterns, columns, segments=bool(settings.segment_field), names=has_names)


def _optional_figures(results: Iterable[SegmentResult]) -> list[str]:
    """The figures of money and customers that the input has given these results."""
    firsts = (result.found[0] for result in results if not isinstance(result.found, RuleTable) and result.found)
    return _optional_figures_of([each.companions[0] if isinstance(each, Companions) else each for each in firsts])


def _optional_figures_of(rows: Sequence[object]) -> list[str]:
    return [name for name in _OPTIONAL if any(getattr(row, name, None) is not None for row in rows)]


def _print_tables(results: Sequence[SegmentResult], settings: MineSettings) -> None:
    """Print a table for each segment. Unless more is asked for, each is cut to what can be taken in at a glance."""
    shown = [result for result in results if len(result.found)]
    is_untuned = settings.model_fields_set.isdisjoint({"patterns", *RuleSettings.model_fields})
    if settings.output_format or settings.top:
        max_lines = None
    elif len(results) != 1:
        max_lines = _LINES_PER_SEGMENT
    else:
        max_lines = _LINES
        bundles = find_bundles(results[0].baskets, settings, _BUNDLES_IN_OVERVIEW + 1) if is_untuned else []
        if bundles:
            _print_overview(bundles, results[0].baskets.size, settings)
            console().line(1 if shown else 0)
            max_lines = _RULES_IN_OVERVIEW
    for result in spaced(shown):
        _print_table(result, settings, max_lines)


def _print_overview(bundles: Sequence[Bundle], baskets: int, settings: MineSettings) -> None:
    """Print the strongest bundles, which tell a newcomer more than rules do."""
    columns = ["count", "adjusted_lift", *_optional_figures_of(bundles)]
    layout = _Layout(columns, baskets, least_bundle_count(settings, baskets), bundles)
    layout.print_heading(f"What sells together in {counted(baskets, 'basket')}, the strongest first", "bundle")
    write_text(layout.line(bundle, _name(bundle)) for bundle in bundles[:_BUNDLES_IN_OVERVIEW])
    _print_note("adjusted_lift: times as often together as chance and basket size explain")
    if "value" in columns:
        _print_note("value: what its items took in the baskets beyond chance")
    if len(bundles) > _BUNDLES_IN_OVERVIEW:
        _print_note("and more: see --patterns bundles, or --patterns companions for what goes with each product")


def _print_table(result: SegmentResult, settings: MineSettings, max_lines: int | None) -> None:
    title, noun, columns = _describe(result, settings)
    rows = () if isinstance(result.found, RuleTable) else result.found
    layout = _Layout(columns + _optional_figures([result]), result.baskets.size, result.min_count, rows)
    layout.print_heading(segment_prefix(settings.segment_field, result.baskets.segment) + title, noun)
    if max_lines is None:
        for patterns in result.ranked(settings.rule_order):
            write_text(chain.from_iterable(map(layout.lines, patterns)))
        return

    kind = settings.patterns
    left_out = len(result.found)
    best: Iterable[Any] = chain.from_iterable(result.ranked(settings.rule_order, _SEARCHED))
    if kind == "rules" and left_out > max_lines:
        best = shortlist(best, lambda rule: rule.antecedent + rule.consequent, max_lines)
    lines: list[str] = []
    for pattern in best:
        lines += layout.lines(pattern)
        left_out -= 1
        if len(lines) >= max_lines:
            break
    write_text(lines)
    if left_out:
        alike = ", some of the same items" if kind == "rules" else ""
        top = "" if kind in ("companions", "substitutes") else "--top N, or "
        _print_note(f"and {left_out:,} more{alike}: see {top}--output-format table for all")


def _describe(result: SegmentResult, settings: MineSettings) -> tuple[str, str, list[str]]:
    """A table's title, the word for one of its rows, and its columns of figures."""
    total = len(result.found)
    baskets = counted(result.baskets.size, "basket")
    scope = f"from {baskets}, each in at least {result.min_count:,}"
    match settings.patterns:
        case "rules":
            columns = ["count", "support", "confidence", "lift", "adjusted_lift", *settings.measures_used]
            return f"{counted(total, 'rule')} {scope}, by {settings.rule_order}", "rule", columns
        case "bundles":
            columns = ["count", "confidence", "adjusted_lift"]
            order = (
                "most valuable" if settings.sort == "value" and "value" in _optional_figures([result]) else "strongest"
            )
            return f"{counted(total, 'bundle')} {scope}, the {order} first", "bundle", columns
        case "items":
            order = "amount" if "amount" in _optional_figures([result]) else "count"
            return f"{counted(total, 'item')} from {baskets}, by {order}", "item", ["count"]
        case "companions":
            columns = ["count", "confidence", "lift", "adjusted_lift"]
            return f"The companions of {counted(total, 'item')} from {baskets}", "item", columns
        case "substitutes":
            columns = ["customers", "expected_customers", "count", "expected"]
            return f"The substitutes of {counted(total, 'item')} from {baskets}", "item", columns
        case kind:
            return f"{counted(total, f'{kind} itemset')} {scope}, by count", "itemset", ["count", "support"]


class _Layout:
    """Columns of figures, wide enough for any value that so many baskets can give at this least count."""

    def __init__(self, columns: list[str], baskets: int, min_count: int, rows: Sequence[object]) -> None:
        self._widths = {name: max(len(name), _NARROWEST) for name in columns}
        self._widths["count"] = max(len("count"), len(figure("count", baskets)))
        if "lift" in columns:
            self._widths["lift"] = max(_NARROWEST, len(figure("lift", baskets / min_count)))
        for name in {"amount", "value"}.intersection(columns):
            self._widths[name] = max(_NARROWEST, *(len(figure(name, getattr(row, name))) for row in rows))

    def print_heading(self, title: str, noun: str) -> None:
        print_line(title, "bold")
        _print_note(self._join(self._widths, noun))

    def lines(self, pattern: Pattern) -> list[str]:
        """A pattern's line, and beneath it those of a bundle's rules or of an item's companions."""
        lines = [self.line(pattern, _name(pattern))]
        if isinstance(pattern, Bundle):
            lines += (self.line(rule, f"  {_name(rule)}") for rule in pattern.rules)
        elif isinstance(pattern, Companions):
            lines += (self.line(each, f"  => {printable(each.name or each.item)}") for each in pattern.companions)
        elif isinstance(pattern, Substitutes):
            lines += (self.line(each, _instead(each)) for each in pattern.substitutes)
        return lines

    def line(self, row: object, name: str) -> str:
        """A row's figures and its name. A figure that the row does not have is left blank."""
        cells = (figure(column, getattr(row, column)) if hasattr(row, column) else "" for column in self._widths)
        return self._join(cells, name) + "\n"

    def _join(self, cells: Iterable[str], name: str) -> str:
        return "  ".join([*map(str.rjust, cells, self._widths.values()), name])


def _print_note(text: str) -> None:
    print_line(text, "dim")


def _instead(substitute: Substitute) -> str:
    remark = " (a replacement: it sold in other weeks)" if substitute.replacement else ""
    return f"  or {printable(substitute.name or substitute.item)}{remark}"


def _name(pattern: Pattern) -> str:
    if isinstance(pattern, Rule):
        return rule_text(pattern)
    if isinstance(pattern, Companions | ItemSales | Substitutes):
        return printable(pattern.name or pattern.item)
    return side(pattern.names or pattern.items)
