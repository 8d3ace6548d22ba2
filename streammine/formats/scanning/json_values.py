r"""Finds the JSON records that match a template, and the values that it names.

A template is made into *steps*, which one kernel follows through each record. It may have one `ArrayOf` lines, whose
values go into columns of their own. Every value is given as text: a number as it is spelled, and null as a blank.

>>> from streammine.formats.scanning.text import padded
>>> template = ObjectOf((("id", Scalar(syntax.INTEGER, "id")), ("items", ArrayOf((Scalar(syntax.TEXT, "item"),)))))
>>> text = padded([b'{"id": 7, "items": ["tea", "j\\u0061m"]}\n', b'{"id": 8, "items": [3]}\n'])
>>> found = Matches(template, text, np.array([0, 40]), np.array([39, 63]))
>>> found.is_match.tolist(), found.of_records()["id"].to_pylist(), found.of_lines()["item"].to_pylist()
([True, False], ['7'], ['tea', 'jam'])
"""

import json
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streammine.formats.records import MAX_DEPTH
from streammine.formats.scanning import json_syntax as syntax
from streammine.formats.scanning.dictionary import are_same, encoded, holds, with_values
from streammine.formats.scanning.json_syntax import INVALID, past_gap, past_nested, past_scalar
from streammine.formats.scanning.text import Places, Text, count_bytes, padded
from streammine.mining.jit import inline, kernel


class Scalar(NamedTuple):
    """A value of one of these kinds, which is read if it has a column."""

    kinds: int
    column: str | None = None


class AnyNested(NamedTuple):
    """Any valid array, or any valid object."""

    is_array: bool
    may_hold_arrays: bool


class ObjectOf(NamedTuple):
    """An object with just these keys, in this order. There is at least one."""

    members: tuple[tuple[str, "Template"], ...]


class ArrayOf(NamedTuple):
    """An array that is not empty, each of whose elements matches one of these."""

    choices: tuple["Template", ...]


Template = Scalar | AnyNested | ObjectOf | ArrayOf

_KEY, _SCALAR, _UNREAD, _BRACKET, _FIRST_LINE, _NEXT_LINE, _END = range(7)
_STEP = np.dtype(
    [
        ("action", "i4"),
        ("byte", "i4"),  # that must come first
        ("kinds", "i4"),
        ("column", "i4"),  # or -1
        ("is_in_line", "?"),
        ("may_hold_arrays", "?"),
        ("most_depth", "i4"),
        ("key", "i4", 3),  # the bounds of its two spellings among the keys
        ("first_choice", "i4"),  # the step at which a line begins
        ("past_lines", "i4"),
        ("next_choice", "i4"),  # the step at which the line is tried again if this one fails, or -1
    ],
    align=True,
)


class _TemplateSteps:
    """The steps of a template."""

    def __init__(self, template: Template) -> None:
        self.keys = bytearray()
        self.of_records: dict[str, int] = {}
        self.of_lines: dict[str, int] = {}
        """The number of each column."""
        self.before_line = syntax.COMMA
        """A byte that comes once for each line, unless that is a record's first."""
        self._steps: list[dict[str, Any]] = []
        self._add(template, depth=0, is_in_line=False)
        self._add_step(_END)

    def array(self) -> NDArray[Any]:
        array = np.zeros(len(self._steps), _STEP)
        for name in _STEP.names or ():
            array[name] = [step.get(name, (0, 0, 0) if name == "key" else 0) for step in self._steps]
        return array

    def _add_step(self, action: int, **fields: Any) -> None:
        self._steps.append({"action": action, "column": -1, "next_choice": -1} | fields)

    def _add(self, template: Template, depth: int, *, is_in_line: bool) -> None:
        match template:
            case Scalar(kinds, None):
                self._add_step(_SCALAR, kinds=kinds)
            case Scalar(kinds, str(name)):
                columns = self.of_lines if is_in_line else self.of_records
                self._add_step(
                    _SCALAR, kinds=kinds, column=columns.setdefault(name, len(columns)), is_in_line=is_in_line
                )
            case AnyNested(is_array, may_hold_arrays):
                byte = syntax.OPEN_ARRAY if is_array else syntax.OPEN_OBJECT
                self._add_step(_UNREAD, byte=byte, may_hold_arrays=may_hold_arrays, most_depth=MAX_DEPTH - depth)
            case ObjectOf(members):
                for place, (key, value) in enumerate(members):
                    self._add_step(_KEY, byte=syntax.COMMA if place else syntax.OPEN_OBJECT, key=self._spelled(key))
                    self._add(value, depth + 1, is_in_line=is_in_line)
                self._add_step(_BRACKET, byte=syntax.CLOSE_OBJECT)
            case ArrayOf(choices):
                self._add_lines(choices, depth + 1)

    def _add_lines(self, choices: tuple[Template, ...], depth: int) -> None:
        self._add_step(_FIRST_LINE, byte=syntax.OPEN_ARRAY)
        first = len(self._steps)
        for place, choice in enumerate(choices, 1):
            start = len(self._steps)
            self._add(choice, depth, is_in_line=True)
            for step in self._steps[start:] if place < len(choices) else ():
                step["next_choice"] = len(self._steps) + 1
            self._add_step(_NEXT_LINE, first_choice=first)
        for step in self._steps[first:]:
            step["past_lines"] = len(self._steps)
        if all(isinstance(choice, ObjectOf) for choice in choices):
            self.before_line = syntax.OPEN_OBJECT

    def _spelled(self, key: str) -> list[int]:
        """Add the key with and without its letters escaped, and return the bounds of both."""
        bounds = [len(self.keys)]
        for is_escaped in False, True:
            self.keys += json.dumps(key, ensure_ascii=is_escaped).encode()
            bounds.append(len(self.keys))
        return bounds


class Matches:
    """Those that match a template, among the records between these starts and ends. A line feed follows each."""

    def __init__(self, template: Template, text: Text, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> None:
        self._text = text
        self._steps = steps = _TemplateSteps(template)
        most_lines = len(starts) + count_bytes(text, steps.before_line) + 1 if steps.of_lines else 0
        self._record_spans = np.empty((2, len(steps.of_records), len(starts)), np.int32)
        self._line_spans = np.empty((2, len(steps.of_lines), most_lines), np.int32)
        lengths = np.empty(len(starts), np.int64)
        _match(text, starts, ends, steps.array(), padded([steps.keys]), self._record_spans, self._line_spans, lengths)
        self.is_match = lengths != INVALID
        self.lengths = lengths[self.is_match]
        """How many lines each match has."""

    def of_records(self) -> dict[str, pa.Array]:
        return self._columns(self._steps.of_records, self._record_spans[:, :, : len(self.lengths)])

    def of_lines(self) -> dict[str, pa.Array]:
        return self._columns(self._steps.of_lines, self._line_spans[:, :, : self.lengths.sum()])

    def _columns(self, numbers: dict[str, int], spans: Places) -> dict[str, pa.Array]:
        return {name: _unescaped(encoded(self._text, *spans[:, number])) for name, number in numbers.items()}


def _unescaped(column: pa.DictionaryArray) -> pa.DictionaryArray:
    if not holds(column, b"\\"):
        return column
    listed = '","'.join(column.dictionary.to_numpy(zero_copy_only=False))
    return with_values(column, pa.array(msgspec.json.decode(f'["{listed}"]'), pa.string()))


@inline
def _past_key(text: Text, at: int, end: int, keys: Text, bounds: Places) -> int:
    """The place after the key and its colon, or `INVALID`."""
    for spelling in range(2):
        length = bounds[spelling + 1] - bounds[spelling]
        if length <= end - at and are_same(text, at, keys, bounds[spelling], length):
            colon = past_gap(text, at + length, end)
            return colon + 1 if text[np.uint64(colon)] == syntax.COLON else INVALID
    return INVALID


@kernel
def _match(
    text: Text,
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    steps: NDArray[Any],
    keys: Text,
    record_spans: Places,
    line_spans: Places,
    lengths: NDArray[np.int64],
) -> None:
    """Fill in the spans of the matches, one after another, and how many lines each record has, or `INVALID`."""
    matches = 0
    lines = 0
    for record in range(len(starts)):
        at = starts[record]
        end = ends[record]
        line = lines
        line_start = at
        number = 0
        lengths[record] = INVALID
        while number >= 0:
            step = steps[np.uint64(number)]
            number += 1
            at = past_gap(text, at, end)
            byte = text[np.uint64(at)]
            if step.action == _SCALAR:
                start = at
                at, kinds = past_scalar(text, at)
                if not kinds & step.kinds:
                    at = INVALID
                elif step.column >= 0:
                    start += kinds == syntax.TEXT
                    stop = start if kinds == syntax.NULL else at - (kinds == syntax.TEXT)
                    spans = line_spans if step.is_in_line else record_spans
                    row = np.uint64(line if step.is_in_line else matches)
                    spans[0, np.uint64(step.column), row] = start
                    spans[1, np.uint64(step.column), row] = stop
            elif step.action == _NEXT_LINE:
                number = step.first_choice if byte == syntax.COMMA else step.past_lines
                at = at + 1 if byte in (syntax.COMMA, syntax.CLOSE_ARRAY) else INVALID
                line += 1
                line_start = at
            elif step.action == _END:
                if at == end:
                    lengths[record] = line - lines
                    lines = line
                    matches += 1
                break
            elif byte != step.byte:
                at = INVALID
            elif step.action == _KEY:
                at = _past_key(text, past_gap(text, at + 1, end), end, keys, step.key)
            elif step.action == _UNREAD:
                at = past_nested(text, at, end, step.most_depth, step.may_hold_arrays)
            else:
                at += 1
                line_start = at if step.action == _FIRST_LINE else line_start
            if at == INVALID:
                at = line_start
                number = step.next_choice
