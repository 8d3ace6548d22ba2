"""Which signals make one line for people, and in which order lines come.

Changes make one line if they go the same way in the same store, start within a day, and are of one product range.
Items are taken for a range if any of these holds:

    codes that begin alike                  84997A, 84997B, 84991
    names that differ in one word           Peach yoghurt 150g, Cherry yoghurt 150g
    one category, and the same first word   Alpen muesli, Alpen bars with nuts
    one category, and three items or more   Two would too often be chance.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType

from streammine.model import Signal
from streammine.signals.sentences import position

_SECONDS_APART = 86_400
_BASKETS_APART = 500
"""How far apart the starts of one line may be, in a time window and in a count window."""
_CODE = re.compile(r"([A-Za-z_-]{0,4})(\d{5,})\S{0,3}")
_SHARED_DIGITS = 0.62
_MIN_SHARED_DIGITS = 4
"""Of a barcode's thirteen digits, about eight name its maker."""
_MIN_OF_A_CATEGORY = 3


def difference(signal: Signal) -> float:
    """How large a change is, which orders signals: in money if there is any, or else in baskets."""
    if signal.amount is not None and signal.expected_amount is not None:
        return abs(signal.amount - signal.expected_amount)
    return abs(signal.count - signal.expected)


def lines_of(signals: Sequence[Signal], categories: Mapping[str, str] = MappingProxyType({})) -> list[list[int]]:
    """The rows of the signals that make each line, largest first. Lines come in the order of their first rows."""
    alike: defaultdict[tuple[int, Hashable], list[int]] = defaultdict(list)
    starts = [position(signal.since) for signal in signals]
    for row in sorted(range(len(signals)), key=starts.__getitem__):
        signal = signals[row]
        if len(signal.items) == 1:
            change = signal.segment, signal.kind, signal.was, signal.reason, signal.arrival
            for least, aspect, value in _range_keys(signal, categories):
                alike[least, (change, aspect, value)].append(row)

    lines = {row: [row] for row in range(len(signals))}
    for (least, _), rows in alike.items():
        apart = _BASKETS_APART if isinstance(signals[rows[0]].since, int) else _SECONDS_APART
        while len(rows) >= least:
            together = [row for row in rows if starts[row] - starts[rows[0]] <= apart]
            rows = rows[len(together) if len(together) >= least else 1 :]
            joined = list({member for row in together for member in lines[row]})
            spread = max(starts[row] for row in joined) - min(starts[row] for row in joined)
            if len({signals[row].items for row in together}) >= least and spread <= apart:
                lines |= dict.fromkeys(joined, joined)
    distinct = {id(line): line for line in lines.values()}.values()
    return [sorted(line, key=lambda row: (-difference(signals[row]), row)) for line in distinct]


def _range_keys(signal: Signal, categories: Mapping[str, str]) -> Iterator[tuple[int, str, str]]:
    """What the item may share with others of its range, each after how many items must share it."""
    (item,) = signal.items
    (name,) = signal.names or signal.items
    code = _CODE.fullmatch(item)
    if code:
        letters, digits = code.groups()
        shared = max(_MIN_SHARED_DIGITS, round(_SHARED_DIGITS * len(digits)))
        zeros = len(digits) - len(digits.lstrip("0"))  # Padding is the same in all codes.
        yield 2, "code", letters + digits[: max(shared, zeros + _MIN_SHARED_DIGITS)]
    words = name.casefold().split()
    for at in range(len(words)):
        rest = [*words[:at], "", *words[at + 1 :]]
        if any(len(word) > 2 and word.isalpha() for word in rest):
            yield 2, "name", " ".join(rest)
    category = categories.get(item)
    if category:
        yield _MIN_OF_A_CATEGORY, "category", category
        if words:
            yield 2, category, words[0]
