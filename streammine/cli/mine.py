"""`streammine mine`."""

from streammine.cli.flags import files_argument, settings_command
from streammine.cli.interrupts import interruptible
from streammine.cli.whole_input import whole_input
from streammine.settings.batch import MineSettings


@settings_command(MineSettings, usual="patterns top min_support min_confidence segment_field")
@files_argument
def mine(settings: MineSettings, files: tuple[str, ...]) -> None:
    """Mine a whole input once, and print what sells together.

    Reads the FILEs, or stdin. Takes the thresholds and filters of `run`, so what you tune here runs unchanged there.

    \b
      streammine mine sales.csv
      streammine mine sales.csv --significance 0.05 --sort adjusted_lift --top 20
      streammine mine sales.csv --patterns bundles
      streammine mine sales.csv --patterns companions --output-format csv > companions.csv
      streammine mine sales.csv --patterns substitutes --catalog products.csv
    """
    interruptible(lambda: _mine(settings, files))


def _mine(settings: MineSettings, files: tuple[str, ...]) -> None:
    with whole_input(files, settings) as (baskets, summary):
        from streammine.batch import mine_whole
        from streammine.output.findings import print_findings

        findings = mine_whole(baskets, settings, summary.names, summary.categories)
    print_findings(findings, settings, has_names=bool(summary.names))
