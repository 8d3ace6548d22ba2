"""`streammine.Miner`, which mines a sliding window."""

import logging
import time
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import chain
from typing import Unpack

from streammine.api.comparing import Differences
from streammine.api.options import Items, MinerOptions, as_list, validate
from streammine.api.results import Results
from streammine.api.sources import BasketSource, read_baskets
from streammine.baskets import Baskets
from streammine.batch import good_baskets
from streammine.errors import SettingsError
from streammine.formats import InputSummary, MemoryFeed, read_catalog
from streammine.formats.catalog import load_catalog
from streammine.formats.text.cells import cell_text
from streammine.model import Added, Change, Rejected, Rule, Signal, SignalStory, tidy
from streammine.rules import Bundle, Companions, Offer, find_bundles, find_companions, recommend
from streammine.rules.companions import DEFAULT_COMPANIONS
from streammine.settings.batch import MinerSettings
from streammine.settings.focus import SideSettings
from streammine.settings.rules import FilterSettings
from streammine.shoppers import Substitutes, substitutes_by_segment
from streammine.signals.ranges import difference
from streammine.stream import StreamMiner, Tick
from streammine.stream.comparing import compare_windows_at
from streammine.stream.context import BasketOptions
from streammine.stream.detection import DetectorGroup
from streammine.stream.log import JoinRules
from streammine.stream.slides import SlideCount
from streammine.stream.stopped import marked_bundle, marked_companions, stopped_items
from streammine.stream.tick import categories_of

log = logging.getLogger(__name__)

SegmentName = str | int | None
_OFFERS = 10


class Miner:
    """The daemon's sliding window, in your own process: baskets in, changed rules out. Not thread-safe.

    The options are the flags of `streammine run`, with `_` for `-`.

    >>> miner = Miner(window=2, slide=2, min_count=2)
    >>> [(type(change).__name__, change.antecedent) for change in miner.add([["tea", "jam"], ["tea", "jam"]])]
    [('Added', ('jam',)), ('Added', ('tea',))]
    """

    def __init__(self, **options: Unpack[MinerOptions]) -> None:
        self._settings = validate(MinerSettings, options)
        self._feed = MemoryFeed(self._settings, needs_time=self._settings.needs_time)
        detectors = DetectorGroup() if self._settings.signals else None
        self._levels = load_catalog(self._settings).levels
        names = read_catalog(self._settings)
        categories = load_catalog(self._settings).categories
        basket_options = BasketOptions(JoinRules.of(self._settings), self._levels, categories=categories)
        self._miner = StreamMiner(self._settings, names=names, basket_options=basket_options, detectors=detectors)
        self._last_ticks: dict[str | None, Tick] = {}
        self._mined_ticks: dict[str | None, Tick] = {}
        """Each segment's last tick that was not skipped. Its rules were counted in that tick's baskets."""
        self._chain_stories: Iterable[SignalStory] = ()

    def add(self, baskets: BasketSource) -> Results[Change]:
        """Take baskets or line items, and return the changes of the ticks that they bring, in order.

        A bad record raises `InputError`, and then none of the baskets has been taken.
        """
        rejected: list[Rejected] = []
        summary = InputSummary()
        good = list(good_baskets(read_baskets(baskets, self._feed), self._settings, summary, rejected.extend))
        self._miner.learn_names(summary.names, summary.categories)
        return self._gather(self._miner.add(Baskets.concatenate(good), time.time()), rejected)

    def flush(self) -> Results[Change]:
        """Tick now, without waiting for the slide to fill."""
        return self._gather(self._miner.flush(time.time()), [])

    def finish(self) -> Results[Change]:
        """The last tick. A window that never filled is now judged by the baskets that it has."""
        return self._gather(self._miner.finish(time.time()), [])

    def rules(self) -> Results[Rule]:
        """All the rules as of the last tick, segment by segment, best first."""
        tables = (tick.rules.with_measures(tick.baskets) for tick in _by_segment(self._mined_ticks))
        return Results(
            Rule, (rule for table in tables for rule in table.rules(table.ranked(self._settings.rule_order)))
        )

    def bundles(self, top: int | None = None) -> Results[Bundle]:
        """The bundles as of the last tick, segment by segment, the strongest first."""
        limit = _checked_top(top)
        found: Results[Bundle] = Results(Bundle, [])
        for tick in _by_segment(self._last_ticks):
            stopped = self._stopped(tick)
            found += (marked_bundle(each, stopped) for each in find_bundles(tick.baskets, self._settings, limit))
        return found

    def companions(self, items: Items | None = None, top: int = DEFAULT_COMPANIONS) -> Results[Companions]:
        """The best companions of these items, or of all, as of the last tick, segment by segment."""
        asked = None if items is None else self._as_mined(items)
        limit = _checked_top(top) or DEFAULT_COMPANIONS
        found: Results[Companions] = Results(Companions, [])
        for tick in _by_segment(self._last_ticks):
            stopped = self._stopped(tick)
            own = find_companions(tick.baskets, self._settings, limit, asked)
            found += (marked_companions(each, stopped) for each in own)
        return found

    def substitutes(self, items: Items | None = None, top: int | None = None) -> Results[Substitutes]:
        """What is bought in place of these items, or of any, as of the last tick, segment by segment."""
        asked = None if items is None else set(self._as_mined(items))
        ticks = _by_segment(self._last_ticks)
        windows = {tick.record.segment: tick.purchases() for tick in ticks}
        found = substitutes_by_segment(windows, categories_of(ticks), _checked_top(top), asked).values()
        notes = {each.note for each in found if each.note}
        if notes:
            log.warning("%s", min(notes))
        return Results(Substitutes, chain.from_iterable(each.items for each in found))

    def compare(
        self, focus: str | date | None = None, against: str | date | None = None, *, segment: SegmentName = None
    ) -> Differences:
        """How the last seven days, or another focus, differ from the rest of the window: one segment's, or all."""
        ticks = _by_segment(self._last_ticks) if segment is None else list(filter(None, [self._last_tick(segment)]))
        name = ticks[0].record.segment if ticks and segment is not None else None
        sides = validate(SideSettings, {"focus": focus, "against": against})
        return Differences([compare_windows_at(ticks, sides.focus, sides.against, self._settings, name)])

    def recommend(
        self, basket: Items, top: int = _OFFERS, *, exclude: Items = (), fill: bool = False, segment: SegmentName = None
    ) -> Results[Offer]:
        """What to offer with a basket, best first. `fill` makes up the number with best sellers."""
        limit = _checked_top(top) or _OFFERS
        tick = self._last_tick(segment)
        if not tick:
            return Results(Offer, [])
        held = self._as_mined(basket)
        excluded = self._stopped(tick).union(self._as_mined(exclude))
        return Results(Offer, recommend(tick.baskets, self._settings, held, limit, excluded, fill))

    def signals(self) -> Results[Signal]:
        """The signals that stand, with their figures as of the last tick, the largest first."""
        if not self._settings.signals:
            raise SettingsError("signals are looked for only by a Miner(signals=True)")
        stories = chain(self._chain_stories, *(tick.stories for tick in _by_segment(self._last_ticks)))
        standing = (story.signal for story in stories if not story.over)
        return Results(Signal, sorted(standing, key=difference, reverse=True))

    def counts(self, items: Items, *, segment: SegmentName = None) -> Results[SlideCount]:
        """How many baskets hold all these items in each slide of the window, as of the last tick."""
        tick = self._last_tick(segment)
        return Results(SlideCount, tick.slides.counts(self._as_mined(items)) if tick else [])

    def _stopped(self, tick: Tick) -> set[str]:
        return stopped_items(self._chain_stories, tick.stories)

    def _last_tick(self, segment: SegmentName) -> Tick | None:
        field = self._settings.segment_field
        if field and segment is None:
            raise SettingsError(f"segment: each {field} has its own window, so name one")
        if not field and segment is not None:
            raise SettingsError("segment needs a Miner with a segment_field")
        return self._last_ticks.get(None if segment is None else tidy(cell_text(segment)))

    def _as_mined(self, items: Items) -> list[str]:
        """The names that these items of a basket are mined under, which `fold_case` and `level` decide."""
        names = (tidy(name, self._settings.fold_case) for name in as_list(items))
        return [self._levels.get(name, name) for name in names if name]

    def _gather(self, events: Iterable[Tick | Rejected], rejected: list[Rejected]) -> Results[Change]:
        """The changes and signals of these ticks, and the baskets that a window turned away."""
        changes: Results[Change] = Results(Added, [], rejected)
        turned_away = []
        for event in events:
            if isinstance(event, Rejected):
                turned_away.append(event)
                continue
            changes += event.changes
            changes.signals += event.signals
            self._remember(event)
            for note in event.notes:
                log.log(logging.WARNING if event.is_warning else logging.INFO, "%s", note)
        if turned_away:
            log.warning(
                "baskets turned away, and listed in .rejected: %d (%s)", len(turned_away), turned_away[0].detail
            )
        changes.rejected += turned_away
        return changes

    def _remember(self, tick: Tick) -> None:
        segment = tick.record.segment
        self._last_ticks[segment] = tick
        self._chain_stories = tick.chain_stories
        if not tick.record.skipped:
            self._mined_ticks[segment] = tick
        if tick.forgotten:
            del self._last_ticks[segment], self._mined_ticks[segment]


def _checked_top(top: int | None) -> int | None:
    """The argument, once it has passed as the setting `top` would. Raises `SettingsError`."""
    return validate(FilterSettings, {"top": top}).top


def _by_segment(ticks: Mapping[str | None, Tick]) -> list[Tick]:
    return [ticks[segment] for segment in sorted(ticks, key=lambda segment: segment or "")]
