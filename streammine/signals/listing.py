"""Stories as the API and the report list them."""

import math
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from streammine.model import Signal, SignalStory
from streammine.signals.ranges import difference, lines_of
from streammine.signals.sentences import line, sentence

Line = Sequence[SignalStory]
"""One story, or those of a product range with the largest first."""


def as_lines(stories: Sequence[SignalStory], categories: Mapping[str, str]) -> list[Line]:
    """The stories, with those of each range together."""
    return [[stories[row] for row in rows] for rows in lines_of([story.latest for story in stories], categories)]


def size(members: Iterable[SignalStory]) -> float:
    """How large a line's change is so far, or was in all."""
    return sum(difference(story.latest) for story in members if story.latest.reason != "withdrawn")


def described(members: Line) -> dict[str, object]:
    """A line as JSON. A range has the record of its largest member, and `range` for them all."""
    if len(members) == 1:
        (story,) = members
        return _with_text(story.signal) | {"over": story.over and _with_text(story.over)}
    latest = [story.latest for story in members]
    whole = {
        "text": line(latest),
        "count": sum(signal.count for signal in latest),
        "expected": round(sum(signal.expected for signal in latest), 1),
        **{name: round(math.fsum(amounts), 2) for name, amounts in _amounts(latest).items() if amounts},
        "members": [described([story]) for story in members],
    }
    return described(members[:1]) | {"range": whole}


def _amounts(signals: Sequence[Signal]) -> dict[str, list[float]]:
    priced = [signal for signal in signals if signal.amount is not None]
    return {name: [getattr(signal, name) for signal in priced] for name in ("amount", "expected_amount")}


def _with_text(signal: Signal) -> dict[str, object]:
    return {**msgspec.to_builtins(signal), "text": sentence(signal)}
