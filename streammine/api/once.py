"""`streammine.mine`, which mines a whole input once."""

from typing import Any, Literal, Unpack, overload

from streammine.api.options import MineOptions, validate
from streammine.api.results import Results
from streammine.api.sources import BasketSource, read_baskets
from streammine.batch import Itemset, good_baskets, mine_whole
from streammine.batch.results import Pattern
from streammine.formats import InputSummary, MemoryFeed, read_catalog
from streammine.model import Rejected, Rule
from streammine.rules import Bundle, Companions, ItemSales
from streammine.settings.batch import BatchSettings
from streammine.shoppers import Substitutes

_KINDS: dict[str, type[Pattern]] = {
    "rules": Rule,
    "bundles": Bundle,
    "companions": Companions,
    "substitutes": Substitutes,
    "items": ItemSales,
}


@overload
def mine(
    baskets: BasketSource, *, patterns: Literal["rules"] = "rules", **options: Unpack[MineOptions]
) -> Results[Rule]: ...
@overload
def mine(
    baskets: BasketSource, *, patterns: Literal["items"], **options: Unpack[MineOptions]
) -> Results[ItemSales]: ...
@overload
def mine(baskets: BasketSource, *, patterns: Literal["bundles"], **options: Unpack[MineOptions]) -> Results[Bundle]: ...
@overload
def mine(
    baskets: BasketSource, *, patterns: Literal["companions"], **options: Unpack[MineOptions]
) -> Results[Companions]: ...
@overload
def mine(
    baskets: BasketSource, *, patterns: Literal["substitutes"], **options: Unpack[MineOptions]
) -> Results[Substitutes]: ...
@overload
def mine(
    baskets: BasketSource, *, patterns: Literal["closed", "frequent", "maximal"], **options: Unpack[MineOptions]
) -> Results[Itemset]: ...
def mine(baskets: BasketSource, *, patterns: str = "rules", **options: Unpack[MineOptions]) -> Results[Any]:
    """The rules of these baskets, best first. `patterns` asks for bundles, companions, substitutes or itemsets.

    The baskets are lists of items, dicts, or a pandas or polars frame: line items, one-hot, or with a column of lists.
    The options are the flags of `streammine mine`, with `_` for `-`, and `from_` for `--from`.

    >>> [(rule.antecedent, rule.consequent) for rule in mine([["tea", "jam"], ["tea", "jam"], ["oil"]], min_count=2)]
    [(('jam',), ('tea',)), (('tea',), ('jam',))]

    Raises `SettingsError`, `InputError` or `TooManyPatterns`.
    """
    settings = validate(BatchSettings, {"patterns": patterns, **options})
    rejected: list[Rejected] = []
    batches = read_baskets(baskets, MemoryFeed(settings, alone=True))
    summary = InputSummary(read_catalog(settings))
    results = mine_whole(
        good_baskets(batches, settings, summary, rejected.extend), settings, summary.names, summary.categories
    )
    rows = (row for result in results for run in result.ranked(settings.rule_order) for row in run)
    return Results(_KINDS.get(patterns, Itemset), rows, rejected)
