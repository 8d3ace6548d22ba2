"""Runs a stage of reading on a thread of its own. Its kernels need no GIL, so it goes on beside the next stage."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")


def read_ahead(parts: Iterator[Part], ahead: int) -> Iterator[Part]:
    """Yield the same parts, and raise the same errors at the same place."""
    reader = ThreadPoolExecutor(1, "read")
    try:
        coming = deque(reader.submit(next, parts, None) for _ in range(ahead))
        while (part := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, parts, None))
            yield part
    finally:
        reader.shutdown(cancel_futures=True)
