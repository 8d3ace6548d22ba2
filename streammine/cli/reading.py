"""Reading the whole of the input, for the commands that need it all before they answer."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO

from streammine.formats import Use, join_across_files, read_file
from streammine.model import Batch
from streammine.settings.input import InputSettings
from streammine.transport.files.inputs import Input, find_inputs, showing_progress
from streammine.transport.files.series import InputSeries


def read_inputs(
    names: Sequence[str], settings: InputSettings, *, needs_time: bool = False, as_a_whole: bool = False
) -> Iterator[Batch]:
    """Read files, or stdin if none is named. A pipe is saved first, so that it is read just as a file would be.

    With `as_a_whole`, the caller needs neither the baskets' order nor their ids, other than to tell resends.
    """
    if len(inputs := find_inputs(names)) == 1:
        yield from _read(inputs[0], settings, needs_time, "alone" if as_a_whole else "in order")
    else:
        yield from join_across_files(_in_series(inputs, settings, needs_time), settings)


def _in_series(inputs: Sequence[Input], settings: InputSettings, needs_time: bool) -> Iterator[Batch]:
    """Yield the batches of all the inputs. The baskets of those that continue one another have the same series."""
    series = InputSeries()
    for at, each in enumerate(inputs):
        name = None
        for batch in _read(each, settings, needs_time, "among others"):
            name = series.label_from_file(batch, name, str(at), settings.timezone)
            yield batch


def _read(source: Input, settings: InputSettings, needs_time: bool, use: Use) -> Iterator[Batch]:
    with source.open() as opened, ExitStack() as stack:
        file: BinaryIO = opened
        if not source.regular:
            file = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(opened, file)
            file.seek(0)
        with showing_progress(file, source.name):
            yield from read_file(file, source.name, settings, needs_time=needs_time, use=use)
