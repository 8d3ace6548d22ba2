"""Reads a file on a thread of its own. Arrow does that without the GIL, so it goes on beside the miner."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from streammine.baskets import Batch

_BATCHES_AHEAD = 4


def read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Yield the same batches, and raise the same errors at the same place."""
    reader = ThreadPoolExecutor(1, "read")
    try:
        coming = deque(reader.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))
        while (batch := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, batches, None))
            yield batch
    finally:
        reader.shutdown(cancel_futures=True)
