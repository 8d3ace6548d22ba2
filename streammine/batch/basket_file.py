"""Baskets on disk, to be read through as often as an algorithm needs."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from streammine.errors import no_temporary_room
from streammine.mining.itemsets import Itemsets

_KEPT_IN_MEMORY = 1 << 20


@dataclass
class BasketFile:
    """Blocks of baskets in a temporary file. Iterating gives them as they were written, to one reader at a time."""

    file: IO[bytes]
    blocks: int = 0
    baskets: int = 0
    item_bound: int = 0
    """Every item is below this."""

    def __iter__(self) -> Iterator[Itemsets]:
        self.file.seek(0)
        for _ in range(self.blocks):
            yield pickle.load(self.file)


@contextmanager
def needing_disk(failure: type[Exception]) -> Iterator[None]:
    """Turn this kind of failure into a message about the disk."""
    try:
        yield
    except failure as error:
        raise no_temporary_room(error) from None


@contextmanager
def written_to_disk(blocks: Iterable[Itemsets]) -> Iterator[BasketFile]:
    """The blocks in a file with no name, which nothing else can read and which is gone however the process ends."""
    with needing_disk(OSError), tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY) as file:
        baskets = BasketFile(file)
        for block in blocks:
            pickle.dump(block, file)
            baskets.blocks += 1
            baskets.baskets += block.size
            baskets.item_bound = max(baskets.item_bound, int(block.items.max(initial=0)) + 1)
        file.flush()
        yield baskets
