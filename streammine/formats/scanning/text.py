"""Text as the kernels take it. They look at many bytes at once, so it has line feeds past its end to stop them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streammine.mining.jit import BYTES_AT_ONCE, bytes_between, kernel, popcount

Text = NDArray[np.uint8]
Places = NDArray[np.int32]
PADDING = b"\n" * 2 * BYTES_AT_ONCE
LINE_FEED = ord("\n")
QUOTE = ord('"')


def padded(pieces: Iterable[bytes | bytearray | memoryview]) -> Text:
    return np.frombuffer(b"".join([*pieces, PADDING]), np.uint8)


@kernel
def count_bytes(text: Text, byte: int) -> int:
    """How often the byte comes. At least half of the padding is counted too."""
    count = 0
    for at in range(0, len(text) - BYTES_AT_ONCE + 1, BYTES_AT_ONCE):
        count += popcount(np.uint64(bytes_between(text, at, byte, byte)))
    return count


def is_utf8(text: bytes | Text) -> bool:
    bounds = np.array([0, len(text)], np.int64)
    try:
        pa.LargeStringArray.from_buffers(1, pa.py_buffer(bounds), pa.py_buffer(text)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
