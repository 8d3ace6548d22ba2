"""Customers by column, to the same effect as `customers` reads them one by one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.formats.arrays import as_dictionary, as_text, digests, flags
from streammine.formats.values.customers import FLOAT_ENDING, GUESTS


def customer_digests(columns: list[pa.Array]) -> np.ndarray:
    """Return the digest of what `customer_of` gives for the first of these columns that names anyone, or 0."""
    found = np.zeros(len(columns[0]), np.int64)
    for column in reversed(columns):
        encoded = as_dictionary(column)
        text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(encoded.dictionary)))
        is_float = pc.ends_with(text, FLOAT_ENDING)
        if pc.any(is_float).as_py():
            text = pc.if_else(is_float, pc.utf8_slice_codeunits(text, 0, -len(FLOAT_ENDING)), text)
        own = digests(text) * ~flags(pc.is_in(text, pa.array(GUESTS, pa.string())))
        own = own.take(encoded.indices)
        found = np.where(own > 0, own, found)
    return found
