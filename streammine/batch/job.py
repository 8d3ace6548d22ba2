"""Mines each segment of a whole input for the patterns that were asked for, and logs why any are missing."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import chain

from streammine.batch.in_memory import InputInMemory, grow_trees
from streammine.batch.intake import within_period
from streammine.batch.on_disk import InputOnDisk, open_search
from streammine.batch.results import SegmentResult, named_itemsets
from streammine.batch.shuffle import Shuffle
from streammine.errors import TooManyPatterns
from streammine.mining.workspace import Workspace
from streammine.model import Basket
from streammine.rules import BasketSet, RuleFinder, find_bundles, find_companions, threshold
from streammine.rules.bulk_orders import describe_bulk_orders
from streammine.rules.bundles import least_bundle_count
from streammine.rules.companions import DEFAULT_COMPANIONS
from streammine.rules.filters import filters_in
from streammine.rules.item_filters import item_test
from streammine.settings.batch import BatchSettings
from streammine.settings.rules import ITEM_FILTERS, RuleSettings
from streammine.settings.values import flag

log = logging.getLogger(__name__)

_SEGMENTS_LOGGED = 5
_FILTERS_USED = {"bundles": (*ITEM_FILTERS, "min_adjusted_lift", "significance"), "companions": ITEM_FILTERS}
"""Rules take every filter, and itemsets none."""


def mine_whole(baskets: Iterable[Basket], settings: BatchSettings, names: Mapping[str, str]) -> list[SegmentResult]:
    """The results in order of segment. Nothing is returned unless all of it is, so a failure leaves no half answer."""
    used = _FILTERS_USED.get(settings.patterns, ())
    if settings.patterns != "rules" and (unused := [name for name in filters_in(settings) if name not in used]):
        log.warning("only rules are filtered by %s, not --patterns %s", ", ".join(map(flag, unused)), settings.patterns)
    mine = _in_memory if settings.algorithm == "fpgrowth" else _on_disk
    results, read = mine(within_period(baskets, settings), settings, names)
    if left_out := read - sum(result.baskets.size for result in results):
        log.info("baskets that were repeated, replaced or cancelled, left out: %s", f"{left_out:,}")
    _warn_of_missing_items(results, settings, names)
    _log_notes(results)
    return results


def _warn_of_missing_items(results: list[SegmentResult], settings: BatchSettings, names: Mapping[str, str]) -> None:
    """Warn of a filter's item that is in no basket: misspelt, it bars nothing or everything."""
    vocabularies = {id(each.baskets.item_names): each.baskets.item_names for each in results}.values()
    for setting in ITEM_FILTERS:
        for pattern in getattr(settings, setting):
            if not any(map(item_test((pattern,), settings, names), chain.from_iterable(vocabularies))):
                log.warning("%s names %r, which is in no basket", flag(setting), pattern)


def _in_memory(
    baskets: Iterable[Basket], settings: BatchSettings, names: Mapping[str, str]
) -> tuple[list[SegmentResult], int]:
    """The results by FP-growth, and how many baskets were read."""
    trees = grow_trees(baskets, settings, names)
    return [_mine_segment(tree, settings) for tree in trees if tree.size], sum(tree.read for tree in trees)


def _on_disk(
    baskets: Iterable[Basket], settings: BatchSettings, names: Mapping[str, str]
) -> tuple[list[SegmentResult], int]:
    """The results by Apriori or Partition, and how many baskets were read."""
    results, shuffle, workspace = [], Shuffle(settings.timezone), Workspace()
    with open_search(settings) as search, closing(shuffle.segments(baskets)) as segments:
        for segment, file in segments:
            its_baskets = BasketSet(file, file.baskets, shuffle.vocabulary.names, segment, names)
            results.append(_mine_segment(InputOnDisk(search, file, its_baskets, settings, workspace), settings))
    return results, shuffle.read


def _mine_segment(source: InputInMemory | InputOnDisk, settings: BatchSettings) -> SegmentResult:
    finder = source.finder()
    if settings.patterns == "bundles":
        return _bundles(finder)
    if settings.patterns == "companions":
        return _companions(finder)
    return _rules(source, finder) if settings.patterns == "rules" else _itemsets(source, finder, settings.patterns)


def _itemsets(source: InputInMemory | InputOnDisk, finder: RuleFinder, kind: str) -> SegmentResult:
    baskets, settings, min_count = finder.baskets, finder.settings, finder.whole_input_floor
    if threshold.is_automatic(settings):  # Itemsets get the threshold that the rules would.
        min_count = finder.candidates(min_count).min_count
    try:
        sets = source.itemsets(kind, min_count)
    except TooManyPatterns:
        raise _too_many(source.too_many(kind, min_count), baskets, min_count) from None
    sets = sets.where(sets.lengths <= settings.max_length) if settings.max_length else sets
    found = named_itemsets(sets, baskets, settings.top)
    within = f" and within --max-length {settings.max_length}" if settings.max_length else ""
    notes = [] if found else [f"no itemsets: none is in {threshold.out_of(min_count, baskets.size)}{within}"]
    return SegmentResult(baskets, min_count, found, notes, is_warning=not found)


def _rules(source: InputInMemory | InputOnDisk, finder: RuleFinder) -> SegmentResult:
    floor = finder.whole_input_floor
    try:
        found = finder.candidates(floor)
    except TooManyPatterns:
        raise _too_many(source.too_many("rules", floor), finder.baskets, floor) from None
    table, why_none = finder.select(found)
    notes, bulk = [f"no rules: {why_none}"] if why_none else [], None
    if found.min_count > floor:
        notes.append(f"the automatic threshold moves from {floor:,} to {found.min_count:,} baskets")
        if bulk := describe_bulk_orders(finder.baskets, floor):
            notes.append(bulk)
    table = table.with_measures(finder.baskets, workspace=finder.workspace)
    return SegmentResult(finder.baskets, found.min_count, table, notes, is_warning=bool(why_none or bulk))


def _bundles(finder: RuleFinder) -> SegmentResult:
    baskets, settings = finder.baskets, finder.settings
    found = find_bundles(baskets, settings, settings.top, finder.workspace)
    least = least_bundle_count(settings, baskets.size)
    why_none = f"no two items{_allowed(settings)} are together in {threshold.out_of(least, baskets.size)}"
    notes = [] if found else [f"no bundles: {why_none}, and clearly more often than chance and basket size explain"]
    return SegmentResult(baskets, least, found, notes, is_warning=not found)


def _companions(finder: RuleFinder) -> SegmentResult:
    baskets, settings = finder.baskets, finder.settings
    found = list(find_companions(baskets, settings, settings.top or DEFAULT_COMPANIONS, workspace=finder.workspace))
    notes = [] if found else [f"no companions: no two items{_allowed(settings)} share a basket"]
    return SegmentResult(baskets, 1, found, notes, is_warning=not found)


def _too_many(message: str, baskets: BasketSet, min_count: int) -> TooManyPatterns:
    """The error with this message, which also names any bulk orders that are to blame."""
    bulk = describe_bulk_orders(baskets, min_count)
    return TooManyPatterns(_about(baskets, f"{message}. {bulk}" if bulk else message))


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
