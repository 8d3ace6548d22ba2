"""The quick way through JSON: the records of a block are sorted by shape, and those of each shape are read by column.

Each distinct value is read by the function that the careful reader would use. A record with anything odd is left to
that reader, which alone decides what is bad.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from streammine.baskets import Batch
from streammine.formats.line_columns import concatenated
from streammine.formats.packed import PackedRecords
from streammine.formats.readers.base import RecordReader
from streammine.formats.readers.json_columns import ShapeReader
from streammine.formats.readers.json_shapes import RareShape, Shape
from streammine.formats.records import LEAST_BY_COLUMN, MAX_RECORD_BYTES, BadRecord, Block, Reading
from streammine.formats.scanning.json_values import Matches
from streammine.formats.scanning.text import is_utf8, padded

_MOST_MISSES = 8
"""How often a record is tried as the model of a shape that turns out to be rare."""


def read_by_column(
    block: Block,
    reader: RecordReader,
    shape_of: Callable[[bytes], Shape],
    announce: Callable[[Shape], None],
) -> tuple[list[Reading], np.ndarray]:
    """Return what the usual records of each shape hold, and the places of the records that are left."""
    records = PackedRecords.of(block.records)
    block = block._replace(records=records)
    is_left = np.ones(len(records), bool)
    readings = []
    for shape, places, found in _by_shape(records, shape_of):
        shape_reader = ShapeReader(reader, shape, block, places)
        reading = shape_reader.read(found)
        kept = places[~shape_reader.is_odd]
        if len(kept):
            announce(shape)
            readings.append(reading)
            is_left[kept] = False
    return readings, np.flatnonzero(is_left)


def merged(readings: list[Reading]) -> Reading:
    """Return the readings of parts of one block as one, in the order of the records."""
    batch = Batch.total(reading.batch for reading in readings)
    if sum(bool(reading.batch.baskets) for reading in readings) > 1:
        batch = replace(batch, baskets=batch.baskets[np.argsort(batch.baskets.rows["number"], kind="stable")])
    lines = [line for reading in readings for line in reading.lines]
    return Reading(batch, lines, concatenated([reading.columns for reading in readings if reading.columns]))


def _by_shape(
    records: PackedRecords, shape_of: Callable[[bytes], Shape]
) -> Iterator[tuple[Shape, np.ndarray, Matches]]:
    """Yield each common shape, with the places and the values of its records."""
    bounds = records.bounds - records.bounds[0]
    text = padded([memoryview(records.data)[records.bounds[0] : records.bounds[-1]]])
    is_readable = records.lengths <= MAX_RECORD_BYTES
    if not is_utf8(text):
        is_readable &= [record.isascii() or is_utf8(record) for record in records]
    left = np.flatnonzero(is_readable)
    misses = 0
    while len(left) >= LEAST_BY_COLUMN and misses < _MOST_MISSES:
        try:
            shape = shape_of(records[left[len(left) * misses // _MOST_MISSES]])
        except (RareShape, BadRecord):
            misses += 1
            continue
        found = Matches(shape.template, text, bounds[left], bounds[left + 1] - 1)
        if 2 * len(found.lengths) < LEAST_BY_COLUMN:
            misses += 1
        else:
            yield shape, left[found.is_match], found
        left = left[~found.is_match]
