"""Reading the whole of the input, for the commands that need it all before they answer."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO

from streammine.formats import read_file
from streammine.model import Batch
from streammine.settings.input import InputSettings
from streammine.transport.files.inputs import find_inputs, showing_progress


def read_inputs(
    names: Sequence[str], settings: InputSettings, *, needs_time: bool = False, as_a_whole: bool = False
) -> Iterator[Batch]:
    """Read files, or stdin if none is named. A pipe is saved first, so that it is read just as a file would be.

    With `as_a_whole`, the caller needs neither the baskets' order nor their ids, other than to tell resends.
    """
    for each in find_inputs(names):
        with each.open() as opened, ExitStack() as stack:
            file: BinaryIO = opened
            if not each.regular:
                file = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(opened, file)
                file.seek(0)
            with showing_progress(file, each.name):
                yield from read_file(
                    file, each.name, settings, needs_time=needs_time, alone=as_a_whole and len(names) < 2
                )
