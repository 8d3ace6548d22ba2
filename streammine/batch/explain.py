"""Explains one rule in each segment of a whole input."""

from collections.abc import Iterable, Mapping

from streammine.baskets import Baskets
from streammine.batch.in_memory import InputInMemory, WholeInput
from streammine.batch.intake import within_period
from streammine.batch.typed_rule import KnownItems, split_rule
from streammine.errors import StreammineError
from streammine.rules.explanation import Explanation, RuleExplainer
from streammine.settings.batch import ExplainSettings


def explain_rule(
    text: str, baskets: Iterable[Baskets], settings: ExplainSettings, names: Mapping[str, str]
) -> list[Explanation]:
    """One explanation for each segment."""
    split_rule(text)  # A slip in typing is told before the input is read.
    segments, known = read_segments(baskets, settings, names)
    antecedent, consequent = known.read_rule(text)
    return [RuleExplainer(each.finder(), each.vocabulary, antecedent, consequent).explain() for each in segments]


def read_segments(
    baskets: Iterable[Baskets], settings: ExplainSettings, names: Mapping[str, str]
) -> tuple[list[InputInMemory], KnownItems]:
    """The segment that is asked for, or each, and the items that they hold."""
    every = WholeInput.of(within_period(baskets, settings), settings).segments(settings, names)
    segments = [each for each in every if each.baskets.size and settings.segment in (None, each.segment)]
    if not segments:
        within = "" if settings.segment is None else f" of segment {settings.segment!r}"
        raise StreammineError(f"the input holds no baskets{within}")
    items = (item for each in segments for item in each.baskets.names_of(each.baskets.sales.items.tolist()))
    return segments, KnownItems(items, names, fold_case=settings.fold_case)
