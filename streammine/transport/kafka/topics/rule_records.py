"""Turns many changes into keys and values at once.

A change's JSON holds its key, between the `op` and the counts. So each is encoded once, and a kernel copies the keys:

>>> from streammine.model import Removed
>>> keys, values = keys_and_values([Removed("north]", ("tea",), ("jam",), tick=7)])
>>> list(keys.items()), list(values.items())
([b'{"segment":"north]","antecedent":["tea"],"consequent":["jam"]}'], [None])
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from streammine.formats import PackedRecords
from streammine.mining.jit import kernel
from streammine.model import Change
from streammine.transport.kafka.client import Bytes, FieldColumn

_encode_lines = msgspec.json.Encoder().encode_lines
_OP_AT = len('{"op":"')
_OP_REMOVED = ord("r")
_COMMA, _QUOTE, _BACKSLASH, _END_OF_LIST, _OPENING, _CLOSING = b',"\\]{}'
_SIDES = 2


def keys_and_values(changes: Sequence[Change]) -> tuple[FieldColumn, FieldColumn]:
    """Return each change's identity, and its JSON or, for a removal, a null."""
    lines = PackedRecords.of_lines(_encode_lines(changes))
    text = np.frombuffer(lines.data, np.uint8)
    starts = lines.bounds[:-1]
    copies = np.empty_like(text)
    bounds = np.zeros_like(lines.bounds)
    _copy_keys(text, starts, copies, bounds)
    copies.flags.writeable = False
    lengths = np.where(text[starts + _OP_AT] == _OP_REMOVED, -1, lines.lengths)
    return FieldColumn(copies, bounds[:-1], np.diff(bounds)), FieldColumn(text, starts, lengths)


@kernel
def _copy_keys(text: Bytes, starts: np.ndarray, copies: Bytes, bounds: np.ndarray) -> None:
    """Copy, in braces, what each line has from its first comma to the end of its second list."""
    filled = 0
    for row in range(len(starts)):
        at = starts[row]
        while text[at] != _COMMA:
            at += 1
        copies[filled] = _OPENING
        sides = 0
        in_string = False
        is_escaped = False
        while sides < _SIDES:
            at += 1
            filled += 1
            byte = text[at]
            copies[filled] = byte
            in_string ^= byte == _QUOTE and not is_escaped
            is_escaped = byte == _BACKSLASH and not is_escaped
            sides += byte == _END_OF_LIST and not in_string
        copies[filled + 1] = _CLOSING
        filled += 2
        bounds[row + 1] = filled
