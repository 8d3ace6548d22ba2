"""The tables of `mine`. Names come last on a line, so that however long they are, none is cut and figures line up."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from streammine.batch import Itemset, SegmentResult
from streammine.model import Rule
from streammine.output.screen import console
from streammine.output.stdout import write_text
from streammine.output.text import counted, figure, printable, side
from streammine.rules import Bundle, Companions, find_bundles, shortlist
from streammine.rules.bundles import least_bundle_count
from streammine.settings.batch import MineSettings
from streammine.settings.rules import RuleSettings

_LINES, _LINES_PER_SEGMENT = 30, 5
_BUNDLES_IN_OVERVIEW, _RULES_IN_OVERVIEW = 10, 10
_SEARCHED = 20_000
"""How far down the rules are read for different findings."""
_NARROWEST = 7


def print_tables(results: Sequence[SegmentResult], settings: MineSettings) -> None:
    """A table for each segment. Unless more is asked for, each is cut to what can be taken in at a glance."""
    lines = None if settings.output_format or settings.top else _LINES if len(results) == 1 else _LINES_PER_SEGMENT
    shown = [result for result in results if len(result.found)]
    is_untuned = settings.model_fields_set.isdisjoint({"patterns", *RuleSettings.model_fields})
    if lines and is_untuned and len(results) == 1 and _print_overview(results[0], settings):
        console().line(len(shown))
        lines = _RULES_IN_OVERVIEW
    for number, result in enumerate(shown):
        console().line(1 if number else 0)
        _print_table(result, settings, lines)


def _print_overview(result: SegmentResult, settings: MineSettings) -> bool:
    """Print the strongest bundles, which tell a newcomer more than rules do. Returns whether there are any."""
    baskets = result.baskets
    if not (bundles := find_bundles(baskets, settings, _BUNDLES_IN_OVERVIEW + 1)):
        return False
    least = least_bundle_count(settings, baskets.size)
    title = f"What sells together in {counted(baskets.size, 'basket')}, the strongest first"
    layout = _Layout(["count", "adjusted_lift"], baskets.size, least)
    layout.print(title, "bundle", (layout.line(each, _name(each)) for each in bundles[:_BUNDLES_IN_OVERVIEW]))
    _print_note("adjusted_lift: times as often together as chance and basket size explain")
    if len(bundles) > _BUNDLES_IN_OVERVIEW:
        _print_note("and more: see --patterns bundles, or --patterns companions for what goes with each product")
    return True


def _print_table(result: SegmentResult, settings: MineSettings, lines: int | None) -> None:
    kind, size, total = settings.patterns, result.baskets.size, len(result.found)
    rows: Iterable[Any] = chain.from_iterable(result.ranked(settings.sort, lines and _SEARCHED))
    scope = f"from {counted(size, 'basket')}, each in at least {result.min_count:,}"
    if kind == "rules":
        if lines and total > lines:
            rows = shortlist(rows, lambda rule: rule.antecedent + rule.consequent, lines)
        columns = ["count", "support", "confidence", "lift", "adjusted_lift", *settings.measures_used]
        noun, title = "rule", f"{counted(total, 'rule')} {scope}, by {settings.sort}"
    elif kind == "bundles":
        columns = ["count", "confidence", "adjusted_lift"]
        noun, title = "bundle", f"{counted(total, 'bundle')} {scope}, the strongest first"
    elif kind == "companions":
        columns = ["count", "confidence", "lift", "adjusted_lift"]
        noun, title = "item", f"The companions of {counted(total, 'item')} from {counted(size, 'basket')}"
    else:
        columns = ["count", "support"]
        noun, title = "itemset", f"{counted(total, f'{kind} itemset')} {scope}, by count"

    layout, printed = _Layout(columns, size, result.min_count), 0

    def body() -> Iterator[str]:
        nonlocal printed
        used = 0
        for row in rows:
            if lines and used >= lines:
                return
            its_lines = [layout.line(row, _name(row)), *(layout.line(part, f"  {name}") for part, name in _parts(row))]
            yield from its_lines
            printed, used = printed + 1, used + len(its_lines)

    place = "" if result.baskets.segment is None else f"{settings.segment_field} {result.baskets.segment}: "
    layout.print(place + title, noun, body())
    if total > printed:
        alike = ", some of the same items" if kind == "rules" else ""
        top = "" if kind == "companions" else "--top N, or "
        _print_note(f"and {total - printed:,} more{alike}: see {top}--output-format table for all")


class _Layout:
    """Columns of figures, wide enough for any value that so many baskets can give at this least count."""

    def __init__(self, columns: list[str], baskets: int, min_count: int) -> None:
        self._widths = {name: max(len(name), _NARROWEST) for name in columns}
        self._widths["count"] = max(len("count"), len(figure("count", baskets)))
        if "lift" in columns:
            self._widths["lift"] = max(_NARROWEST, len(figure("lift", baskets / min_count)))

    def line(self, row: object, name: str) -> str:
        """A figure that the row does not have is left blank."""
        cells = (figure(column, getattr(row, column)) if hasattr(row, column) else "" for column in self._widths)
        return "  ".join([*map(str.rjust, cells, self._widths.values()), name]) + "\n"

    def print(self, title: str, noun: str, lines: Iterable[str]) -> None:
        console().print(printable(title), style="bold", soft_wrap=True)
        _print_note("  ".join([*map(str.rjust, self._widths, self._widths.values()), noun]))
        write_text(lines)


def _print_note(text: str) -> None:
    console().print(text, style="dim", soft_wrap=True)


def _name(row: Rule | Itemset | Bundle | Companions) -> str:
    if isinstance(row, Rule):
        return f"{side(row.antecedent, row.antecedent_names)} => {side(row.consequent, row.consequent_names)}"
    return printable(row.name or row.item) if isinstance(row, Companions) else side(row.items, row.names)


def _parts(row: Rule | Itemset | Bundle | Companions) -> Iterable[tuple[object, str]]:
    """What is listed beneath a row, and the name of each."""
    if isinstance(row, Companions):
        return ((each, f"=> {printable(each.name or each.item)}") for each in row.companions)
    return ((rule, _name(rule)) for rule in row.rules) if isinstance(row, Bundle) else ()
