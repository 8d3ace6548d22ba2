"""A signal as a plain sentence."""

from datetime import datetime

from streammine.model import Signal

_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_NOUNS = {"rising": "the rise", "falling": "the fall", "stopped": "the stop"}


def sentence(signal: Signal) -> str:
    """The signal in words. Names stand in it as they are, so it must be escaped for where it is shown."""
    return f"{subject(signal)}: {statement(signal)}"


def subject(signal: Signal) -> str:
    """What the signal is about, and where."""
    items = " with ".join(signal.names or signal.items)
    if signal.segments:
        return f"{items}, across {signal.segments:,} stores"
    return items if signal.segment is None else f"{items}, at {signal.segment}"


def statement(signal: Signal) -> str:
    """What the sentence says of its subject. It holds none of the user's text."""
    since, is_pair = _moment(signal.since), len(signal.items) > 1
    expected = "none" if signal.expected <= 0.5 else f"{signal.expected:,.0f}"
    baskets = f"in {signal.count:,} basket{'' if signal.count == 1 else 's'}"
    change = f"{_NOUNS[signal.was or 'rising']} of {since}"
    match signal.kind, signal.reason:
        case "stopped", _:
            return f"{'never together' if is_pair else 'none sold'} since {since}, {expected} expected"
        case "rising" | "falling", _:
            way = ("more often together", "less often together") if is_pair else ("up", "down")
            return f"{way[signal.kind == 'falling']} since {since}, {baskets}, {expected} expected"
        case _, "back":
            if signal.was == "stopped":
                return f"{'together' if is_pair else 'selling'} again after {change}"
            return f"back to usual after {change}"
        case _, "settled":
            state = "still none sold" if signal.was == "stopped" and not signal.count else "a new usual level"
            return f"{state} since {since}, and no longer followed"
        case _, "replaced":
            return f"{change} has given way to a further change"
    return f"{change} is withdrawn"


def _moment(since: str | int) -> str:
    if isinstance(since, int):
        return f"basket {since:,}"
    time = datetime.fromisoformat(since)
    day = f"{time.day} {_MONTHS[time.month - 1]}"
    return f"{time:%H:%M} on {day}" if time.hour or time.minute else day
