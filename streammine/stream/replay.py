"""All the signals of a past period, as a daemon would have found them day by day."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from itertools import chain
from types import MappingProxyType
from zoneinfo import ZoneInfo

from streammine.model import Basket, Signal, SignalStory
from streammine.settings.stream import StreamSettings
from streammine.signals.episodes import as_stories
from streammine.stream.detection import DetectorGroup
from streammine.stream.miner import StreamMiner
from streammine.stream.tick import Tick

WINDOW = timedelta(days=28)


def replay_signals(
    baskets: Iterable[Basket],
    timezone: ZoneInfo,
    names: Mapping[str, str] = MappingProxyType({}),
    *,
    by_segment: bool = False,
) -> list[SignalStory]:
    """Each signal with its `over` or its last figures, the earliest first.

    Baskets without a time are left out, and no rules are mined.
    """
    timed = sorted((basket for basket in baskets if basket.time is not None), key=lambda basket: basket.moment)
    if not timed:
        return []
    field, now = "segment" if by_segment else None, timed[-1].moment
    # A count that nothing reaches spares the one tick at the end any mining.
    settings = StreamSettings(window=WINDOW, timezone=timezone, segment_field=field, min_count=len(timed) + 1)
    miner = StreamMiner(settings, names=names, detectors=DetectorGroup())
    events = chain(miner.add(timed, now, defer_ticks=True), miner.finish(now))
    ticks = (event for event in events if isinstance(event, Tick))
    said: list[Signal] = []
    standing: dict[object, SignalStory] = {}
    for tick in ticks:
        said += tick.signals
        standing |= {story.signal.identity: story for story in (*tick.stories, *tick.chain_stories) if not story.over}
    stories = [story if story.over else standing[story.signal.identity] for story in as_stories(said)]
    return sorted(stories, key=lambda story: (story.signal.since, story.signal.items))
