"""Finds the small files among the inputs that can be read together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, groupby, islice
from pathlib import PurePath
from typing import NamedTuple

from streammine.baskets import Batch
from streammine.formats.small_files import opening_of
from streammine.transport.files.inputs import Input
from streammine.transport.files.merging import Files

_SMALL_BYTES = 1 << 20
_LEAST_TOGETHER = 16
"""Fewer take no time to speak of."""
_MOST_TOGETHER = 500
_MOST_BYTES = 32 << 20


class _Opened(NamedTuple):
    """An input, with its bytes if they are few."""

    number: int
    source: Input
    data: bytes | None

    @property
    def kind(self) -> tuple[str, bytes] | None:
        opening = self.data and opening_of(self.data)
        return (PurePath(self.source.name).suffix, opening) if opening else None


def gathered(
    inputs: Sequence[Input],
    read_one: Callable[[int], Iterable[Batch]],
    read_together: Callable[[dict[str, bytes], int], list[Batch]],
) -> Iterator[Files]:
    """Yield what all the inputs hold, in their order. `read_together` gives no batches where it gives up.

    Each function is told the number of its input, or of its first.
    """
    for kind, alike in groupby(map(_opened, count(), inputs), lambda each: each.kind):
        while group := _next_group(alike):
            files = {each.source.name: each.data or b"" for each in group}
            may_join = kind and len(files) == len(group) >= _LEAST_TOGETHER
            batches = read_together(files, group[0].number) if may_join else []
            if batches:
                yield Files(batches, len(files))
            else:
                yield from (Files(read_one(each.number)) for each in group)


def _next_group(alike: Iterator[_Opened]) -> list[_Opened]:
    group = []
    size = 0
    for each in islice(alike, _MOST_TOGETHER):
        group.append(each)
        size += len(each.data or b"")
        if size > _MOST_BYTES:
            break
    return group


def _opened(number: int, source: Input) -> _Opened:
    if not (source.path and source.regular):
        return _Opened(number, source, None)
    with source.open() as file:
        data = file.read(_SMALL_BYTES + 1)
    return _Opened(number, source, data if len(data) <= _SMALL_BYTES else None)
