"""What `digest_texts` gives, for text as Arrow holds it."""

import numpy as np
from numpy.typing import NDArray

from streammine.baskets.digests import Digests, as_digests, mixed
from streammine.formats.scanning.text import Text
from streammine.mining.jit import inline, kernel

_mixed = inline(mixed)


def digest_bytes(data: Text, bounds: NDArray[np.int64]) -> Digests:
    """The digest of each `data[bounds[n] : bounds[n + 1]]`."""
    sums = np.zeros(len(bounds) - 1, np.uint64)
    _sum_mixed_bytes(_read_only(data), _read_only(bounds), sums)
    return np.where(bounds[1:] > bounds[:-1], as_digests(sums), 0)


def _read_only(array: np.ndarray) -> np.ndarray:
    """A kernel would be compiled again for an array that can be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _sum_mixed_bytes(data: Text, bounds: NDArray[np.int64], sums: NDArray[np.uint64]) -> None:
    for row in range(len(sums)):
        for place in range(bounds[row + 1] - bounds[row]):
            sums[row] += _mixed(np.uint64(place << 8 | data[bounds[row] + place]))  # type: ignore[arg-type]
