"""The quick way through JSON: the records of a block are sorted by shape, and those of each shape are read by column.

Each distinct value is read by the function that the careful reader would use. A record with anything odd is left to
that reader, which alone decides what is bad.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from streammine.baskets import Batch
from streammine.formats.arrays import flags
from streammine.formats.line_columns import concatenated
from streammine.formats.packed import PackedRecords
from streammine.formats.readers.base import RecordReader
from streammine.formats.readers.json_columns import ShapeReader
from streammine.formats.readers.json_shapes import BARE, RareShape, Shape
from streammine.formats.records import LEAST_BY_COLUMN, MAX_RECORD_BYTES, BadRecord, Block, Reading

_MOST_MISSES = 8
"""How often a record is tried as the model of a shape that turns out to be rare."""
_PARSED_BYTES = 1 << 18
"""The parser takes several times as much scratch memory, which for more would be fresh pages each time."""
_JSON_TEXT = pa.large_binary()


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
    for shape, places, texts in _by_shape(records, shape_of):
        shape_reader = ShapeReader(reader, shape, block, places)
        reading = shape_reader.read(_parsed(texts, shape))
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
) -> Iterator[tuple[Shape, np.ndarray, pa.Array]]:
    """Yield each common shape, with the places and the text of its records."""
    buffers = [None, pa.py_buffer(records.bounds), pa.py_buffer(records.data)]
    texts = pa.Array.from_buffers(_JSON_TEXT, len(records), buffers)
    left = np.flatnonzero(records.lengths <= MAX_RECORD_BYTES)
    misses = 0
    while len(left) >= LEAST_BY_COLUMN and misses < _MOST_MISSES:
        try:
            shape = shape_of(records[left[len(left) * misses // _MOST_MISSES]])
        except (RareShape, BadRecord):
            misses += 1
            continue
        candidates = texts if len(left) == len(texts) else texts.take(left)
        matches = flags(pc.match_substring_regex(candidates, shape.pattern))
        if 2 * matches.sum() < LEAST_BY_COLUMN:
            misses += 1
        else:
            yield shape, left[matches], candidates if matches.all() else candidates.filter(matches)
        left = left[~matches]


def _parsed(texts: pa.Array, shape: Shape) -> pa.StructArray:
    if shape.array == ():
        opening, closing, nothing = (pa.scalar(text, _JSON_TEXT) for text in (f'{{"{BARE}":', "}\n", ""))
        texts = pc.binary_join_element_wise(opening, texts, closing, nothing)
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1)
    cuts = np.unique(bounds[np.searchsorted(bounds, [*range(bounds[0], bounds[-1], _PARSED_BYTES), bounds[-1]])])
    options = pyarrow.json.ParseOptions(shape.schema, unexpected_field_behavior="ignore")
    tables = []
    for start, stop in pairwise(cuts.tolist()):
        in_one_block = pyarrow.json.ReadOptions(use_threads=False, block_size=stop - start + 1)
        tables.append(pyarrow.json.read_json(pa.BufferReader(data[start:stop]), in_one_block, options))
    return pa.concat_tables(tables).combine_chunks().to_batches()[0].to_struct_array()
