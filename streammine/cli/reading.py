"""Reading the whole of the input, for the commands that need it all before they answer."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO

from streammine.baskets import Batch
from streammine.formats import Use, read_file
from streammine.formats.layout import Layouts
from streammine.settings.input import InputSettings
from streammine.transport.files.inputs import Input, find_inputs, showing_progress
from streammine.transport.files.merging import in_order_of_sales


def read_inputs(
    names: Sequence[str], settings: InputSettings, *, needs_time: bool = False, as_a_whole: bool = False
) -> Iterator[Batch]:
    """Read files, or stdin if none is named. A pipe is saved first, so that it is read just as a file would be.

    With `as_a_whole`, the caller needs neither the baskets' order nor their ids, other than to tell resends.
    """
    inputs = find_inputs(names)
    layouts = Layouts()

    def read(source: Input, use: Use = "in order") -> Iterator[Batch]:
        with source.open() as opened, ExitStack() as stack:
            file: BinaryIO = opened
            if not source.regular:
                file = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(opened, file)
                file.seek(0)
            stack.enter_context(showing_progress(file, source.name))
            for batch in read_file(file, source.name, settings, needs_time=needs_time, use=use):
                layouts.check(batch.plan, settings)
                yield batch

    if len(inputs) == 1:
        yield from read(inputs[0], "alone" if as_a_whole else "in order")
    else:
        yield from (batch for batch, _ in in_order_of_sales(map(read, inputs)))
