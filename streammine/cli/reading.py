"""Reading the whole of the input, for the commands that need it all before they answer."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from streammine.baskets import Batch
from streammine.formats import Use, read_file
from streammine.formats.layout import Layouts
from streammine.formats.small_files import read_together
from streammine.settings.input import InputSettings
from streammine.transport.files.gathering import gathered
from streammine.transport.files.inputs import Input, find_inputs, showing_progress
from streammine.transport.files.merging import in_order_of_sales


def read_inputs(
    names: Sequence[str], settings: InputSettings, *, needs_time: bool = False, as_a_whole: bool = False
) -> Iterator[Batch]:
    """Read the files once. See `WholeFiles.read`."""
    with WholeFiles(names) as files:
        yield from files.read(settings, needs_time=needs_time, as_a_whole=as_a_whole)


class WholeFiles(ExitStack):
    """Files, or stdin if none is named. A pipe is saved, so that it is read just as a file is, and as often."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self._inputs = find_inputs(names)
        self._saved: dict[int, BinaryIO] = {}
        self._starts: dict[int, int] = {}

    def read(self, settings: InputSettings, *, needs_time: bool = False, as_a_whole: bool = False) -> Iterator[Batch]:
        """With `as_a_whole`, the caller needs neither the baskets' order nor their ids, other than to tell resends."""
        layouts = Layouts(settings)

        def read_one(number: int, use: Use = "in order") -> Iterator[Batch]:
            source = self._inputs[number]
            with self._open(source) as file, showing_progress(file, source.name):
                yield from read_file(file, source.name, settings, layouts, needs_time=needs_time, use=use)

        def read_many(texts: dict[str, bytes], _first: int) -> list[Batch]:
            return read_together(texts, settings, layouts, needs_time=needs_time)

        if len(self._inputs) == 1:
            yield from read_one(0, "alone" if as_a_whole else "in order")
        else:
            yield from (batch for batch, _ in in_order_of_sales(gathered(self._inputs, read_one, read_many)))

    @contextmanager
    def _open(self, source: Input) -> Iterator[BinaryIO]:
        """The input at its start."""
        key = id(source)
        if source.regular:
            with source.open() as file:
                start = self._starts.setdefault(key, file.tell())  # Stdin stays where a reading left it.
                file.seek(start)
                yield file
            return
        if key not in self._saved:
            with source.open() as pipe:
                self._saved[key] = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                shutil.copyfileobj(pipe, self._saved[key])
        self._saved[key].seek(0)
        yield self._saved[key]
