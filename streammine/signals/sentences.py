"""A signal, or the signals of one product range, as a plain sentence."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial

from streammine.model import Signal

_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_NOUNS = {"rising": "rise", "falling": "fall", "stopped": "stop"}
_WAYS = {"rising": "up", "falling": "down", "stopped": "none sold", "new": "new", "again": "selling again"}
_PAIR_WAYS = {"rising": "more often together", "falling": "less often together", "stopped": "never together"}
_NAMED_MEMBERS = 6


def sentence(signal: Signal) -> str:
    """The signal in words. Names stand in it as they are, so it must be escaped for where it is shown."""
    return line([signal])


def line(members: Sequence[Signal]) -> str:
    """The same for one signal, or for several of one range."""
    return f"{subject(members)}: {statement(members)}{instead(members)}"


def subject(members: Sequence[Signal]) -> str:
    """What the signals are about, and where."""
    names = [" with ".join(signal.names or signal.items) for signal in members]
    if len(names) > _NAMED_MEMBERS + 1:
        names[_NAMED_MEMBERS:] = [f"{len(names) - _NAMED_MEMBERS:,} more"]
    items = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    stores = max(signal.segments or 0 for signal in members)
    if stores:
        return f"{items}, across {stores:,} stores"
    return items if members[0].segment is None else f"{items}, at {members[0].segment}"


def statement(members: Sequence[Signal], *, years: bool = False, ending: str | None = None) -> str:
    """What the sentence says of its subject. It holds none of the user's text.

    `ending` is how the change ended, from one who knows more of that than its signals do.
    """
    moment = partial(_moment, years=years)
    told = _of_range(members, moment, ending) if len(members) > 1 else _of_one(members[0], moment, ending)
    return f"{told}; {ending}" if ending and members[0].kind != "over" else told


def _of_one(signal: Signal, moment: Callable[..., str], ending: str | None) -> str:
    since = moment(signal.since)
    if signal.kind != "over":
        return f"{_way(signal)} since {since}, {_figures(signal)}"
    change = f"the {_NOUNS[signal.was or 'rising']} of {since}"
    if signal.reason == "withdrawn":
        return f"{change} is withdrawn"
    if signal.until is None:  # It was stored by a version that did not date endings.
        return f"{change} is over"
    if signal.was == "stopped" and signal.reason == "back" and not ending:
        again = "together again" if len(signal.items) > 1 else "selling again"
        return f"{again} after {change}: none until {moment(signal.until, seconds=False)}, {_figures(signal)}"
    told = f"{_way(signal)} from {since} to {moment(signal.until, is_end=True)}, {_figures(signal)}"
    return f"{told}; {ending or _ending(signal)}"


def instead(members: Sequence[Signal]) -> str:
    """What a stop's sentence adds of the item's substitutes, with their names."""
    if len(members) > 1 or not members[0].substitutes:
        return ""
    told = (
        f"{each.name or each.item} in {each.count:,} basket{'' if each.count == 1 else 's'}, "
        f"{_amount(each.expected)} expected"
        for each in members[0].substitutes
    )
    return f". Substitutes meanwhile: {'; '.join(told)}"


def _of_range(members: Sequence[Signal], moment: Callable[..., str], ending: str | None) -> str:
    """Two members may share a basket, so their sum is of sales and not of baskets."""
    first = min(members, key=lambda signal: position(signal.since))
    day = moment(first.since, clock=False)
    count, expected = sum(signal.count for signal in members), sum(signal.expected for signal in members)
    figures = f"{count:,} sale{'' if count == 1 else 's'} in all"
    if "stopped" in (first.kind, first.was):
        figures = f"{_amount(expected)} expected in all"
    elif not first.arrival:
        figures += f", {_amount(expected)} expected"
    figures += _worth(members)
    if first.kind != "over":
        return f"{_way(first)} since about {day}, {figures}"
    if first.reason == "withdrawn":
        return f"the {_NOUNS[first.was or 'rising']}s of about {day} are withdrawn"
    if first.was == "stopped" and first.reason == "back" and not ending:
        return f"selling again after the stops of about {day}, {figures}"
    ends = [moment(end, clock=False) for end in sorted((each.until or each.end for each in members), key=position)]
    # "None sold" is untrue from the first sale of any member.
    is_staggered = first.was == "stopped" and ends[0] != ends[-1]
    until = f"between {ends[0]} and {ends[-1]}" if is_staggered else f"about {ends[-1]}"
    return f"{_way(first)} from about {day} to {until}, {figures}; {ending or _ending(first)}"


def position(moment: str | int) -> float:
    """Where a time or a basket number lies. As text, local times are out of order when the clocks go back."""
    return moment if isinstance(moment, int) else datetime.fromisoformat(moment).timestamp()


def _way(signal: Signal) -> str:
    kind = signal.was or signal.kind
    if len(signal.items) > 1:
        return _PAIR_WAYS[kind]
    return _WAYS[signal.arrival or kind]


def _ending(over: Signal) -> str:
    if over.reason == "settled":
        return "it lasts, and is no longer followed"
    if over.reason == "replaced":
        return "a further change followed"
    return "then sales dropped" if over.arrival else f"the {_NOUNS[over.was or 'rising']} is over"


def _figures(signal: Signal) -> str:
    baskets = f"in {signal.count:,} basket{'' if signal.count == 1 else 's'}"
    expected = f"{_amount(signal.expected)} expected"
    if "stopped" in (signal.kind, signal.was):
        return expected + _worth([signal])
    return (baskets if signal.arrival else f"{baskets}, {expected}") + _worth([signal])


def _worth(members: Sequence[Signal]) -> str:
    """The money gained or lost, if there is any. The input does not always name its currency."""
    gain = math.fsum((signal.amount or 0) - (signal.expected_amount or 0) for signal in members)
    if not round(gain, 2):
        return ""
    words = f", takings {'up' if gain > 0 else 'down'} {abs(gain):,.2f}"
    largest = [signal.largest_amount for signal in members if signal.largest_amount]
    taken = math.fsum(largest)
    if not 0 < gain < 2 * taken:
        return words
    # The members' largest baskets may be one and the same, so several are told as sales.
    source = "one basket" if len(largest) == 1 else f"{len(largest):,} of the sales"
    return f"{words} ({source} took {taken:,.2f})"


def _amount(expected: float) -> str:
    return "none" if expected <= 0.5 else f"{expected:,.0f}"


def day_name(time: datetime, *, years: bool) -> str:
    return f"{time.day} {_MONTHS[time.month - 1]}{f' {time.year}' if years else ''}"


def _moment(moment: str | int, *, years: bool, clock: bool = True, seconds: bool = True, is_end: bool = False) -> str:
    """A time or a basket number in words. An end at midnight is named by the day that it ends."""
    if isinstance(moment, int):
        return f"basket {moment:,}"
    time = datetime.fromisoformat(moment)
    is_midnight = not (time.hour or time.minute or time.second)
    if is_end and is_midnight:
        time -= timedelta(days=1)
    day = day_name(time, years=years)
    if is_midnight or not clock:
        return f"the end of {day}" if is_end else day
    return f"{time:%H:%M:%S} on {day}" if seconds and time.second else f"{time:%H:%M} on {day}"
