"""Signals in a running miner: which windows are looked at and when. `signals/` has the method and its words.

    detector   looks at one miner's segments as they tick, and gives the ticks their signals
    backlog    takes the looks while a backlog is read, which has no ticks
    group      joins the miners of one process, and looks at all their stores as one pooled window
    logs       keeps and stores what one miner has found

Here tea is in every other basket of the first 3,000, and then in none:

>>> from streammine.baskets import Baskets
>>> from streammine.model import Basket
>>> from streammine.settings.stream import StreamSettings
>>> from streammine.stream import StreamMiner
>>> miner = StreamMiner(StreamSettings(window=4_000, slide=200), detectors=DetectorGroup())
>>> sales = [Basket([f"bun {n % 7}", "tea" if n % 2 and n < 3_000 else f"jam {n % 5}"]) for n in range(3_400)]
>>> for tick in miner.add(Baskets.of(sales), now=0):
...     for signal in tick.signals:
...         print(tick.record.seen, signal.kind, signal.items)
3200 stopped ('tea',)
"""

from streammine.stream.detection.backlog import BacklogDetector
from streammine.stream.detection.detector import SignalDetector
from streammine.stream.detection.group import DetectorGroup

__all__ = ["BacklogDetector", "DetectorGroup", "SignalDetector"]
