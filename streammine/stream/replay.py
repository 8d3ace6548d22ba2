"""All the signals of a past period, as a daemon would have found them day by day."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import chain
from types import MappingProxyType
from zoneinfo import ZoneInfo

import numpy as np

from streammine.baskets import Baskets
from streammine.model import Signal, SignalStory
from streammine.settings.stream import StreamSettings
from streammine.signals.episode_log import as_stories
from streammine.stream.detection import DetectorGroup
from streammine.stream.miner import StreamMiner
from streammine.stream.tick import Tick

WINDOW = timedelta(days=28)


def replay_signals(
    baskets: Baskets,
    timezone: ZoneInfo,
    names: Mapping[str, str] = MappingProxyType({}),
    *,
    by_segment: bool = False,
    categories: Mapping[str, str] = MappingProxyType({}),
) -> list[SignalStory]:
    """Each signal with its `over` or its last figures, the earliest first.

    Baskets without a time are left out, and no rules are mined.
    """
    timed = baskets[~np.isnan(baskets.rows["time"])]
    if not len(timed):
        return []
    timed = timed[np.argsort(timed.rows["time"], kind="stable")]
    now = float(timed.rows["time"][-1]) + WINDOW.total_seconds()
    field = "segment" if by_segment else None
    # A count that nothing reaches spares the one tick at the end any mining.
    settings = StreamSettings(window=WINDOW, timezone=timezone, segment_field=field, min_count=len(timed) + 1)
    miner = StreamMiner(settings, names=names, detectors=DetectorGroup())
    miner.learn_names({}, categories)
    events = chain(miner.add(timed, now, defer_ticks=True), miner.finish(now))
    ticks = (event for event in events if isinstance(event, Tick))
    said: list[Signal] = []
    standing: dict[object, SignalStory] = {}
    for tick in ticks:
        said += tick.signals
        standing |= {story.signal.identity: story for story in (*tick.stories, *tick.chain_stories) if not story.over}
    stories = [story if story.over else standing[story.signal.identity] for story in as_stories(said)]
    return sorted(stories, key=lambda story: (story.signal.since, story.signal.items))
