"""How each change really ended. The detector follows one for some weeks only, but a report has all later baskets."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Values
from streammine.model import Signal, SignalStory
from streammine.output.briefing import is_stop_of_an_item
from streammine.output.text import counted
from streammine.report.sales import ChainSales
from streammine.signals.listing import Line
from streammine.signals.sentences import day_name, instead, position, statement, subject
from streammine.stream.replay import WINDOW

_LASTS = "it lasts to the end"


def last_followed(story: SignalStory) -> float:
    """The time up to which the story's figures run, or infinity if it stands at the end of the input."""
    return position(story.over.until or story.over.end) if story.over else math.inf


@dataclass(frozen=True, eq=False)
class Endings:
    """Words for signals, from all the sales of the input."""

    sales: ChainSales
    zone: ZoneInfo
    years: bool
    """Whether dates need their year."""

    def sentence(self, members: Line) -> str:
        latest = [story.latest for story in members]
        return f"{subject(latest)}: {self.statement(members)}{instead(latest)}"

    def statement(self, members: Line) -> str:
        return statement([story.latest for story in members], years=self.years, ending=self._ending(members))

    def next_sale(self, signal: Signal) -> float:
        """When the items first sold after the change began, or infinity."""
        times = self._times(signal)
        return float(times.min(initial=math.inf, where=times >= position(signal.since)))

    def stopped_at(self, end: float, stories: Iterable[SignalStory]) -> list[SignalStory]:
        """The stops of single items that had begun by this time, and had had no sale since."""
        stops = filter(is_stop_of_an_item, stories)
        return [story for story in stops if position(story.signal.since) < end <= self.next_sale(story.signal)]

    def _ending(self, members: Line) -> str | None:
        """None where the closing signal says it well enough."""
        signal = members[0].signal
        over = members[0].over
        if signal.kind == "stopped" and not (over and over.reason == "withdrawn"):
            return self._return([self.next_sale(story.signal) for story in members])
        if over and over.reason != "settled":
            return None
        if not over:
            return _LASTS
        return self._afterwards(over) if len(members) == 1 else "it had not ended by then"

    def _return(self, next_sales: list[float]) -> str:
        back = [time for time in next_sales if time < math.inf]
        if not back:
            return "none to the end"
        day = day_name(datetime.fromtimestamp(min(back), self.zone), years=self.years)
        if len(next_sales) == 1:
            return f"sold again from {day}"
        which = "each" if len(back) == len(next_sales) else f"{len(back)} of the {len(next_sales)}"
        return f"{which} sold again, the first from {day}"

    def _afterwards(self, over: Signal) -> str:
        """The sales in the weeks after a change that still stood when the detector let it go."""
        until = position(over.until or over.end)
        end = min(until + WINDOW.total_seconds(), float(np.nanmax(self.sales.basket_times)))
        days = math.ceil((end - until) / 86_400)
        if days < 1:
            return _LASTS
        times = self._times(over)
        count = np.count_nonzero((until <= times) & (times <= end))
        return f"it had not ended by then, and the next {counted(days, 'day')} had {counted(int(count), 'such basket')}"

    def _times(self, signal: Signal) -> Values:
        return self.sales.times_holding([signal.items], signal.segment)
