"""`streammine report`."""

import logging
import os
import shutil
from pathlib import Path

from streammine.cli.flags import files_argument, settings_command
from streammine.cli.interrupts import interruptible
from streammine.cli.whole_input import whole_input
from streammine.errors import SettingsError, StreammineError
from streammine.output.logs import kept_warnings
from streammine.settings.batch import ReportSettings

log = logging.getLogger(__name__)


@settings_command(ReportSettings)
@files_argument
def report(settings: ReportSettings, files: tuple[str, ...]) -> None:
    """Write one HTML file of a briefing, signals, bundles, products and stores, to mail or print.

    Reads the FILEs, or stdin, as `mine` does. The file loads nothing, and holds no basket.

    \b
      streammine report sales.csv --output report.html
      streammine report sales.csv --from 2024-03 --to 2024-03 --output march.html
    """
    interruptible(lambda: _report(settings, files))


def _report(settings: ReportSettings, files: tuple[str, ...]) -> None:
    output = settings.output
    if output.is_dir() or not os.access(output.parent, os.W_OK) or not output.parent.is_dir():
        raise SettingsError(
            f"cannot write --output {output}: name a file in a folder that exists and may be written to"
        )

    with kept_warnings() as warnings, whole_input(files, settings, output=output) as (baskets, summary):
        from streammine.report import gather, render

        contents = gather(list(baskets), summary, settings, warnings)
        data = render(contents).encode()
    _replace(output, data)
    found = f"baskets {contents.baskets:,}, signals {len(contents.signals):,}, bundles {len(contents.bundles):,}"
    log.info("Wrote %s (%.1f MB): %s.", output, len(data) / 1e6, found)


def _replace(path: Path, data: bytes) -> None:
    """Write the file whole or not at all, so that a full disk does not cost the report before it."""
    target = path.resolve()
    draft = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise StreammineError(f"cannot write --output {path}: {error.strerror}") from None
