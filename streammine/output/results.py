"""Prints a command's result as a table for people, JSON Lines for programs, or CSV for spreadsheets."""

from collections.abc import Callable, Iterable, Sequence

import msgspec

from streammine.output.stdout import is_terminal, write_lines, write_text
from streammine.settings.batch import OutputSettings


def print_result(
    settings: OutputSettings,
    *,
    json_batches: Callable[[], Iterable[Sequence[object]]],
    csv_lines: Callable[[], Iterable[str]],
    print_tables: Callable[[], None],
) -> None:
    """Use the one function that --output-format asks for. By default a terminal gets tables, and a pipe JSON."""
    match settings.output_format or ("table" if is_terminal() else "json"):
        case "json":
            for records in json_batches():
                write_lines(msgspec.json.Encoder().encode_lines(records))
        case "csv":
            write_text(csv_lines())
        case "table":
            print_tables()
