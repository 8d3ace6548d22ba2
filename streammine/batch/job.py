"""Mines each segment of a whole input for the patterns that were asked for, and logs why any are missing."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from types import MappingProxyType

from streammine.baskets import Baskets
from streammine.batch.in_memory import InputInMemory, WholeInput
from streammine.batch.intake import within_period
from streammine.batch.on_disk import InputOnDisk, open_search
from streammine.batch.results import Pattern, SegmentResult, named_itemsets
from streammine.batch.shuffle import Shuffle
from streammine.errors import TooManyPatterns
from streammine.formats.catalog import load_catalog
from streammine.mining.itemsets import Itemsets
from streammine.mining.workspace import Workspace
from streammine.rules import BasketSet, RuleFinder, find_bundles, find_companions, threshold
from streammine.rules.bulk_orders import describe_bulk_orders
from streammine.rules.bundles import least_bundle_count
from streammine.rules.companions import DEFAULT_COMPANIONS
from streammine.rules.filters import filters_in
from streammine.rules.item_filters import item_test
from streammine.rules.item_sales import list_item_sales
from streammine.settings.batch import BatchSettings
from streammine.settings.rules import ITEM_FILTERS, RuleSettings
from streammine.settings.values import flag
from streammine.shoppers import substitutes_by_segment

log = logging.getLogger(__name__)

_SEGMENTS_LOGGED = 5
_NO_VALUE = "the strongest bundle comes first, since --sort value needs --amount-field or --price-field"
_FILTERS_USED = {"bundles": (*ITEM_FILTERS, "min_adjusted_lift", "significance"), "companions": ITEM_FILTERS}
"""Rules take every filter, and itemsets none."""


def mine_whole(
    baskets: Iterable[Baskets],
    settings: BatchSettings,
    names: Mapping[str, str],
    categories: Mapping[str, str] = MappingProxyType({}),
) -> list[SegmentResult]:
    """The results in order of segment. Nothing is returned unless all of it is, so a failure leaves no half answer.

    `names` and the input's own `categories` may fill as the baskets are read.
    """
    used = _FILTERS_USED.get(settings.patterns, ())
    if settings.patterns != "rules" and (unused := [name for name in filters_in(settings) if name not in used]):
        log.warning("only rules are filtered by %s, not --patterns %s", ", ".join(map(flag, unused)), settings.patterns)
    baskets = within_period(baskets, settings)
    if settings.patterns == "substitutes":
        results, read = _substitutes(baskets, settings, names, categories)
    else:
        mine = _in_memory if settings.algorithm == "fpgrowth" else _on_disk
        results, read = mine(baskets, settings, names)
    left_out = read - sum(result.baskets.size for result in results)
    if left_out:
        log.info("baskets that were repeated, replaced or cancelled, left out: %s", f"{left_out:,}")
    _warn_of_missing_items(results, settings, names)
    _log_notes(results)
    return results


def _warn_of_missing_items(results: list[SegmentResult], settings: BatchSettings, names: Mapping[str, str]) -> None:
    """Warn of a filter's item that is in no basket: misspelt, it bars nothing or everything."""
    for setting in ITEM_FILTERS:
        for pattern in getattr(settings, setting):
            test = item_test((pattern,), settings, names)
            if not any(len(each.baskets.sold_where(test)) for each in results):
                log.warning("%s names %r, which is in no basket", flag(setting), pattern)


def _in_memory(
    baskets: Iterable[Baskets], settings: BatchSettings, names: Mapping[str, str]
) -> tuple[list[SegmentResult], int]:
    """The results by FP-growth, and how many baskets were read."""
    whole = WholeInput.of(baskets, settings)
    return [_mine_segment(each, settings) for each in whole.segments(settings, names) if each.baskets.size], whole.read


def _substitutes(
    baskets: Iterable[Baskets], settings: BatchSettings, names: Mapping[str, str], categories: Mapping[str, str]
) -> tuple[list[SegmentResult], int]:
    """Each segment's substitutes, and how many baskets were read."""
    whole = WholeInput.of(baskets, settings)
    sets = {each.segment: each.baskets for each in whole.segments(settings, names) if each.baskets.size}
    known = {**categories, **load_catalog(settings).categories}
    results = []
    for segment, (found, note) in substitutes_by_segment(whole.purchases(names), known, settings.top).items():
        if segment in sets:
            if_none = note or "no substitutes: no two items of a category share their customers and avoid each other"
            results.append(_result(sets[segment], 1, found, if_none))
    return results, whole.read


def _on_disk(
    baskets: Iterable[Baskets], settings: BatchSettings, names: Mapping[str, str]
) -> tuple[list[SegmentResult], int]:
    """The results by Apriori or Partition, and how many baskets were read."""
    results = []
    shuffle = Shuffle(settings, keeps_customers=settings.significance is not None)
    workspace = Workspace()
    with open_search(settings) as search, closing(shuffle.segments(baskets)) as segments:
        for segment, file in segments:
            codes = shuffle.codes.vocabulary.names
            its_baskets = BasketSet(file, file.baskets, codes, segment, names, shuffle.receipts(segment))
            results.append(_mine_segment(InputOnDisk(search, file, its_baskets, settings, workspace), settings))
    return results, shuffle.read


def _mine_segment(source: InputInMemory | InputOnDisk, settings: BatchSettings) -> SegmentResult:
    finder = source.finder()
    baskets = finder.baskets
    min_count = finder.whole_input_floor
    if settings.patterns == "bundles":
        return _bundles(baskets, settings)
    if settings.patterns == "companions":
        return _companions(baskets, settings)
    if settings.patterns == "items":
        return SegmentResult(baskets, 1, list_item_sales(baskets, settings.top), [])
    try:
        if settings.patterns == "rules":
            return _rules(finder, min_count)
        if threshold.is_automatic(settings):  # Itemsets get the threshold that the rules would.
            min_count = finder.candidates(min_count).min_count
        return _itemsets(source.itemsets(settings.patterns, min_count), baskets, min_count, settings)
    except TooManyPatterns:
        message = source.too_many(settings.patterns, min_count)
        bulk = describe_bulk_orders(baskets, min_count)
        raise TooManyPatterns(_about(baskets, f"{message}. {bulk}" if bulk else message)) from None


def _rules(finder: RuleFinder, floor: int) -> SegmentResult:
    baskets = finder.baskets
    found = finder.candidates(floor)
    table, why_none = finder.select(found)
    notes = [f"no rules: {why_none}"] if why_none else []
    bulk = None
    if found.min_count > floor:
        notes.append(f"the automatic threshold moves from {floor:,} to {found.min_count:,} baskets")
        bulk = describe_bulk_orders(baskets, floor)
        if bulk:
            notes.append(bulk)
    return SegmentResult(baskets, found.min_count, table.with_measures(baskets), notes, bool(why_none or bulk))


def _itemsets(sets: Itemsets, baskets: BasketSet, min_count: int, settings: RuleSettings) -> SegmentResult:
    sets = sets.where(sets.lengths <= settings.max_length) if settings.max_length else sets
    within = f" and within --max-length {settings.max_length}" if settings.max_length else ""
    if_none = f"no itemsets: none is in {threshold.out_of(min_count, baskets.size)}{within}"
    return _result(baskets, min_count, named_itemsets(sets, baskets, settings.top), if_none)


def _bundles(baskets: BasketSet, settings: RuleSettings) -> SegmentResult:
    min_count = least_bundle_count(settings, baskets.size)
    together = f"no two items{_allowed(settings)} are together in {threshold.out_of(min_count, baskets.size)}"
    if_none = f"no bundles: {together}, and clearly more often than chance and basket size explain"
    found = find_bundles(baskets, settings, settings.top)
    if found and settings.sort == "value" and found[0].value is None:
        return SegmentResult(baskets, min_count, found, [_NO_VALUE], is_warning=True)
    return _result(baskets, min_count, found, if_none + _for_customers(baskets, settings))


def _companions(baskets: BasketSet, settings: RuleSettings) -> SegmentResult:
    found = list(find_companions(baskets, settings, settings.top or DEFAULT_COMPANIONS))
    if_none = f"no companions: no two items{_allowed(settings)} share a basket"
    return _result(baskets, 1, found, if_none + _for_customers(baskets, settings))


def _for_customers(baskets: BasketSet, settings: RuleSettings) -> str:
    applies = baskets.customers is not None and settings.min_customers > 1
    return f", for the {settings.min_customers:,} customers that --min-customers asks" if applies else ""


def _result(baskets: BasketSet, min_count: int, found: Sequence[Pattern], if_none: str) -> SegmentResult:
    return SegmentResult(baskets, min_count, found, [] if found else [if_none], is_warning=not found)


def _allowed(settings: RuleSettings) -> str:
    return " that the filters allow" if any(getattr(settings, name) for name in ITEM_FILTERS) else ""


def _about(baskets: BasketSet, message: str) -> str:
    """The message, with the name of its segment if it has one."""
    return message if baskets.segment is None else f"segment {baskets.segment!r}: {message}"


def _log_notes(results: list[SegmentResult]) -> None:
    if not results:
        log.warning("the input holds no baskets")
    noted = [result for result in results if result.notes]
    for result in noted[:_SEGMENTS_LOGGED]:
        for note in result.notes:
            log.log(logging.WARNING if result.is_warning else logging.INFO, "%s", _about(result.baskets, note))
    if len(noted) > _SEGMENTS_LOGGED:
        empty = sum(not len(result.found) for result in results)
        log.info("and so on: nothing is found in %s of the %s segments", f"{empty:,}", f"{len(results):,}")
