"""What `explain` prints."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from streammine.output.results import print_result
from streammine.output.screen import console, spaced
from streammine.output.spreadsheet import rows_as_csv
from streammine.output.text import counted, figure, printable, segment_prefix, side
from streammine.rules.explanation import Explanation
from streammine.settings.batch import ExplainSettings
from streammine.settings.rules import EXTRA_MEASURES
from streammine.settings.values import flag

_MEANINGS = {
    "support": "of all baskets hold both sides",
    "confidence": "of those with the left side hold the right",
    "lift": "times as often together as by chance",
    "kulczynski": "the mean of the confidences in both directions",
    "imbalance_ratio": "0 when the sides sell equally often, near 1 when not",
    "all_confidence": "the lower of the two confidences",
    "max_confidence": "the higher of the two",
    "cosine": "their geometric mean",
    "chi_squared": "how far the table is from independence",
    "adjusted_lift": "the lift that is left once basket size is allowed for",
    "leverage": "support, less what chance would give",
    "conviction": "times as many exceptions would come by chance",
}


def print_explanations(found: Sequence[Explanation], settings: ExplainSettings, names: Mapping[str, str]) -> None:
    print_result(
        settings,
        json_batches=lambda: [list(map(_fields, found))],
        csv_lines=lambda: _as_csv(found),
        print_tables=lambda: _print_tables(found, settings, names),
    )


def _as_csv(found: Sequence[Explanation]) -> Iterator[str]:
    rows = [_fields(each) | {"kept_out_by": "; ".join(_reasons(each))} for each in found]
    header = max(rows, key=len).keys()
    return rows_as_csv(header, (map(row.get, header) for row in rows))


def _print_tables(found: Sequence[Explanation], settings: ExplainSettings, names: Mapping[str, str]) -> None:
    for each in spaced(found, blank_lines=2):
        console().print(Group(*_parts(each, settings, names)))


def _fields(explanation: Explanation) -> dict[str, object]:
    """The counts and the usual measures, the verdict, and then the other measures."""
    fields = msgspec.structs.asdict(explanation)
    measures = fields.pop("measures")
    reasons = fields.pop("kept_out_by")
    later = {name: measures.pop(name) for name in EXTRA_MEASURES} | {"expected": fields.pop("expected")}
    customers = fields.pop("customers")
    if customers is not None:
        later["customers"] = customers
    return {**fields, **measures, "selected": not reasons, "kept_out_by": reasons, **later}


def _reasons(explanation: Explanation) -> Iterator[str]:
    for reason in explanation.kept_out_by:
        if reason.setting == "keep_redundant":
            yield f"{reason.why}; {flag(reason.setting)} keeps it"
        else:
            yield f"{flag(reason.setting)}: {reason.why}"


def _parts(rule: Explanation, settings: ExplainSettings, names: Mapping[str, str]) -> Iterator[RenderableType]:
    left = side(rule.antecedent, names)
    right = side(rule.consequent, names)
    yield Text(f"{segment_prefix(settings.segment_field, rule.segment)}{left} => {right}", "bold")
    yield _contingency(rule, left, right)
    whose = f" of {counted(rule.customers, 'customer')}" if rule.customers else ""
    together = f"  Together in {counted(rule.count, 'basket')}{whose}."
    if rule.antecedent_count and rule.consequent_count:
        by_chance = rule.antecedent_count * rule.consequent_count / rule.baskets
        together += f" Chance would give {by_chance:,.1f}, or {rule.expected:,.1f} given basket size."
    yield Text(f"{together}\n")
    measures = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    for justify in "left", "right", "left":
        measures.add_column(justify=justify)
    for name, value in rule.measures.items():
        measures.add_row(name, "n/a" if value is None else figure(name, value), Text(_MEANINGS[name], "dim"))
    yield measures
    yield Text("\nKept out:", "bold red") if rule.kept_out_by else Text("\nSelected by these settings.", "bold green")
    yield from (Text(f"  {printable(reason)}") for reason in _reasons(rule))


def _contingency(rule: Explanation, left: str, right: str) -> Table:
    table = Table("baskets", box=box.SIMPLE, header_style="dim")
    for heading in f"with {right}", "without", "all":
        table.add_column(Text(heading), justify="right")
    for label, with_right, total in (
        (f"with {left}", rule.count, rule.antecedent_count),
        ("without", rule.consequent_count - rule.count, rule.baskets - rule.antecedent_count),
        ("all", rule.consequent_count, rule.baskets),
    ):
        table.add_row(Text(label), f"{with_right:,}", f"{total - with_right:,}", f"{total:,}")
    return table
