"""Digests of ids, tills and customers, which are the same in every process and every release.

Each byte is mixed with its place, and a text's digest is the mixed sum of those. That takes a few passes over all the
bytes, and no step for each text. Stored state holds these digests, so the function must never change.

>>> digest_texts(["r-1", None, "r-1", ""]).tolist()
[5552605299916415671, 0, 5552605299916415671, 0]
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Digests = NDArray[np.int64]
"""Positive numbers of 63 bits, and 0 for a missing or empty text."""


def digest_texts(texts: Sequence[str | None]) -> Digests:
    """The digest of each text, as UTF-8."""
    if not any(texts):
        return np.zeros(len(texts), np.int64)
    encoded = [(text or "").encode(errors="surrogatepass") for text in texts]
    bounds = np.cumsum([0, *map(len, encoded)])
    lengths = np.diff(bounds)
    places = np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths)
    words = (places << 8 | np.frombuffer(b"".join(encoded), np.uint8)).view(np.uint64)
    running = np.zeros(len(words) + 1, np.uint64)
    np.cumsum(mixed(words), out=running[1:])
    return np.where(lengths > 0, as_digests(np.diff(running[bounds])), 0)


def keyed(digests: Digests, secret: int) -> Digests:
    """The digests under a secret key, without which they cannot be matched to any text or to other digests."""
    words = mixed(digests.astype(np.uint64) ^ np.uint64(secret)) + np.uint64(secret)
    return np.where(digests > 0, as_digests(words), 0)


def combined(*columns: NDArray[Any]) -> Digests:
    """A digest of each row of these columns of numbers."""
    words = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        wide = column if column.itemsize == words.itemsize else column.astype(np.int64)
        words = mixed(words ^ np.ascontiguousarray(wide).view(np.uint64))
    return as_digests(words)


def as_digests(words: NDArray[np.uint64]) -> Digests:
    digests: Digests = np.maximum(mixed(words) >> np.uint64(1), 1).astype(np.int64)
    return digests


def mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The output function of SplitMix64, in which every bit depends on every other."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words
