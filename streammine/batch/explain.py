"""Explains one rule in each segment of a whole input."""

from collections.abc import Iterable, Mapping

from streammine.batch.in_memory import InputInMemory, grow_trees
from streammine.batch.intake import within_period
from streammine.batch.typed_rule import KnownItems, split_rule
from streammine.errors import StreammineError
from streammine.model import Basket
from streammine.rules.explanation import Explanation, RuleExplainer
from streammine.settings.batch import ExplainSettings


def explain_rule(
    text: str, baskets: Iterable[Basket], settings: ExplainSettings, names: Mapping[str, str]
) -> list[Explanation]:
    """One explanation for each segment."""
    split_rule(text)  # A slip in typing is told before the input is read.
    trees, known = read_segments(baskets, settings, names)
    antecedent, consequent = known.read_rule(text)
    return [RuleExplainer(tree.finder(), tree.vocabulary, antecedent, consequent).explain() for tree in trees]


def read_segments(
    baskets: Iterable[Basket], settings: ExplainSettings, names: Mapping[str, str]
) -> tuple[list[InputInMemory], KnownItems]:
    """The tree of the segment that is asked for, or of each, and the items that they hold."""
    wanted = (basket for basket in within_period(baskets, settings) if settings.segment in (None, basket.segment))
    if not (trees := grow_trees(wanted, settings, names)):
        within = "" if settings.segment is None else f" of segment {settings.segment!r}"
        raise StreammineError(f"the input holds no baskets{within}")
    items = (item for tree in trees for item in tree.vocabulary.names)
    return trees, KnownItems(items, names, fold_case=settings.fold_case)
