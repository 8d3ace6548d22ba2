"""How `mine`, `explain` and `report` take in their input."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from streammine.errors import InputError
from streammine.output.rejects import RejectLog
from streammine.output.screen import activity
from streammine.settings.batch import ExplainSettings, MineSettings, ReportSettings
from streammine.transport.files.inputs import find_inputs, protect_inputs

if TYPE_CHECKING:
    from streammine.baskets import Baskets
    from streammine.formats import InputSummary


@contextmanager
def whole_input(
    files: Sequence[str],
    settings: MineSettings | ExplainSettings | ReportSettings,
    *,
    output: Path | None = None,
    in_order: bool = False,
) -> Iterator[tuple[Iterable["Baskets"], "InputSummary"]]:
    """Yield the baskets, and a summary that fills as they are read. After the last, a terminal shows "Mining".

    `output` is a file that the command will write, which must not be an input. `in_order` keeps the input's order.
    """
    protect_inputs(find_inputs(files), settings.catalog, settings.rejects, output)

    from streammine.batch import good_baskets
    from streammine.cli.kernels import compile_kernels
    from streammine.cli.reading import read_inputs
    from streammine.formats import InputSummary, read_catalog

    def baskets() -> Iterator["Baskets"]:
        batches = read_inputs(files, settings, as_a_whole=not in_order)
        good = good_baskets(batches, settings, summary, rejects.add)
        first = next(good, None)
        if first:  # Input that cannot be read is told before the compiler is waited for.
            compile_kernels()
            yield first
            yield from good
        elif rejects.totals:
            raise InputError("no record of the input could be read as a basket")
        stack.enter_context(activity("Mining"))

    summary = InputSummary(read_catalog(settings))
    with RejectLog(settings.rejects) as rejects, ExitStack() as stack:
        yield baskets(), summary
