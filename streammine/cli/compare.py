"""`streammine compare`."""

from functools import partial

from streammine.cli.flags import files_argument, settings_command
from streammine.cli.interrupts import interruptible
from streammine.output.logs import nothing_said_twice
from streammine.output.rejects import RejectLog
from streammine.settings.batch import CompareSettings
from streammine.transport.files.inputs import find_inputs, protect_inputs


@settings_command(CompareSettings, usual="focus against top")
@files_argument
def compare(settings: CompareSettings, files: tuple[str, ...]) -> None:
    """Show the items that really sell more or less in a store, a period or any other part of the input.

    Reads the FILEs, or stdin, as `mine` does. A SPEC is a condition as for --where, or a period.

    \b
      streammine compare sales.csv --focus store_id=367
      streammine compare sales.csv --focus 2024-12 --against 2023-12
      streammine compare sales.csv --focus 2024-03-04..2024-03-10 --where channel=online
    """
    interruptible(lambda: _compare(settings, files))


def _compare(settings: CompareSettings, files: tuple[str, ...]) -> None:
    protect_inputs(find_inputs(files), settings.catalog, settings.rejects)

    from streammine.batch.comparing import compare_whole
    from streammine.cli.kernels import compile_kernels
    from streammine.cli.reading import WholeFiles
    from streammine.output.comparison import print_comparisons

    compile_kernels()
    # Each side reads the input, and would tell how.
    with nothing_said_twice(), RejectLog(settings.rejects) as rejects, WholeFiles(files) as inputs:
        comparisons = compare_whole(partial(inputs.read, as_a_whole=True), settings, rejects.add)
    print_comparisons(comparisons, settings)
