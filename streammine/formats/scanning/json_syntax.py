"""Steps over JSON, and checks that it is valid. Its text must be valid UTF-8."""

import numpy as np

from streammine.formats.scanning.text import QUOTE, Text
from streammine.mining.jit import BYTES_AT_ONCE, bytes_between, inline, trailing_zeros, word_at

INVALID = -1
# The kinds of scalar. A number may be of several.
TEXT = 1
NULL = 2
TRUTH = 4
NUMBER = 8
"""Any number with up to 18 digits before its point, and two in its exponent."""
INTEGER = 16
"""One that is spelled as Python would spell it."""
PLAIN = 32
"""One with no exponent, up to nine digits before its point, and 20 after it."""
SECONDS = 64
"""The same with ten digits before its point and no sign, like a time that counts from 1970."""
SCALAR = TEXT | NULL | TRUTH | NUMBER

OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, COMMA, COLON = b"[]{},:"
_BACKSLASH, _SPACE, _TAB, _LINE_FEED, _RETURN = b"\\ \t\n\r"
_ZERO, _NINE, _MINUS, _PLUS, _POINT, _A, _E, _F, _U = b"09-+.aefu"
_ESCAPED = tuple(b'"\\/bfnrt')
_LOWER_CASE = 32
_NULL, _TRUE, _FALSE = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false"))


@inline
def past_gap(text: Text, at: int, end: int) -> int:
    byte = text[np.uint64(at)]
    while byte <= _SPACE and at < end and byte in (_SPACE, _TAB, _LINE_FEED, _RETURN):
        at += 1
        byte = text[np.uint64(at)]
    return at


@inline
def past_scalar(text: Text, at: int) -> tuple[int, int]:
    """The place after the scalar that starts here, and its kinds, of which an invalid one has none."""
    if text[np.uint64(at)] == QUOTE:
        at = _past_text(text, at)
        return at, 0 if at == INVALID else TEXT
    word = np.int64(word_at(text, at))
    if word & 0xFFFFFFFF == _NULL:
        return at + 4, NULL
    if word & 0xFFFFFFFF == _TRUE:
        return at + 4, TRUTH
    if word & 0xFFFFFFFFFF == _FALSE:
        return at + 5, TRUTH
    return _past_number(text, at)


@inline
def past_nested(text: Text, at: int, end: int, most_depth: int, takes_arrays: bool) -> int:
    """The place after the array or object that starts here, or `INVALID`."""
    depth = 0
    arrays = 0  # a bit for each bracket that is open, with the innermost lowest
    while True:
        # 1. A value: a scalar, or a bracket that opens.
        byte = text[at]
        has_opened = byte in (OPEN_ARRAY, OPEN_OBJECT)
        if has_opened:
            depth += 1
            arrays = arrays << 1 | (byte == OPEN_ARRAY)
            at += 1
            if depth > most_depth or (byte == OPEN_ARRAY and not takes_arrays):
                return INVALID
        else:
            at, kinds = past_scalar(text, at)
            if not kinds:
                return INVALID
        # 2. Any brackets that close.
        at = past_gap(text, at, end)
        while text[at] == (CLOSE_ARRAY if arrays & 1 else CLOSE_OBJECT):
            has_opened = False
            arrays >>= 1
            depth -= 1
            if not depth:
                return at + 1
            at = past_gap(text, at + 1, end)
        # 3. What leads to the next value: a comma unless it is the first, and in an object a key.
        if not has_opened:
            if text[at] != COMMA:
                return INVALID
            at = past_gap(text, at + 1, end)
        if not arrays & 1:
            at = _past_text(text, at) if text[at] == QUOTE else INVALID
            if at == INVALID or text[past_gap(text, at, end)] != COLON:
                return INVALID
            at = past_gap(text, past_gap(text, at, end) + 1, end)


@inline
def _past_text(text: Text, at: int) -> int:
    at += 1
    while at != INVALID:
        stops = bytes_between(text, at, QUOTE, QUOTE) | bytes_between(text, at, _BACKSLASH, _BACKSLASH)
        stops |= bytes_between(text, at, 0, _SPACE - 1)
        if stops:
            at += trailing_zeros(stops)
            if text[np.uint64(at)] == QUOTE:
                return at + 1
            at = _past_escape(text, at)
        else:
            at += BYTES_AT_ONCE
    return INVALID


@inline
def _past_escape(text: Text, at: int) -> int:
    if text[at] == _BACKSLASH and text[at + 1] in _ESCAPED:
        return at + 2
    code = _escaped_code(text, at)
    if 0xD800 <= code < 0xDC00:  # The first half of a pair.
        return at + 12 if 0xDC00 <= _escaped_code(text, at + 6) < 0xE000 else INVALID
    return INVALID if code == INVALID or 0xDC00 <= code < 0xE000 else at + 6


@inline
def _escaped_code(text: Text, at: int) -> int:
    r"""The number in `\u00e9`."""
    if text[at] != _BACKSLASH or text[at + 1] != _U:
        return INVALID
    code = 0
    for place in range(at + 2, at + 6):
        byte = np.int64(text[place])
        if _ZERO <= byte <= _NINE:
            code = 16 * code + byte - _ZERO  # type: ignore[assignment]
        elif _A <= byte | _LOWER_CASE <= _F:
            code = 16 * code + (byte | _LOWER_CASE) - _A + 10  # type: ignore[assignment]
        else:
            return INVALID
    return code


@inline
def _digits(text: Text, at: int) -> int:
    """How many digits there are from here on, up to `BYTES_AT_ONCE`."""
    return trailing_zeros(~bytes_between(text, at, _ZERO, _NINE))


@inline
def _past_number(text: Text, at: int) -> tuple[int, int]:
    is_negative = text[at] == _MINUS
    at += is_negative
    digits = _digits(text, at)
    is_below_one = text[at] == _ZERO
    if not 0 < digits <= (1 if is_below_one else 18):
        return at, 0
    at += digits
    kinds = NUMBER | INTEGER * (not (is_negative and is_below_one))
    kinds |= PLAIN * (digits < 10) | SECONDS * (digits == 10 and not is_negative)
    if text[at] == _POINT:
        decimals = _digits(text, at + 1)
        if not decimals:
            return at, 0
        at += 1 + decimals
        kinds &= ~INTEGER if decimals <= 20 else NUMBER
    if text[at] | _LOWER_CASE == _E:
        at += 2 if text[at + 1] in (_MINUS, _PLUS) else 1
        digits = _digits(text, at)
        return at + digits, NUMBER * (0 < digits <= 2)
    return at, kinds
