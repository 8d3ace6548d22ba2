"""Prints a command's result as a table for people, JSON Lines for programs, or CSV for spreadsheets."""

import json
from collections.abc import Callable, Iterable, Sequence

import msgspec

from streammine.output.stdout import is_terminal, write_lines, write_text
from streammine.output.text import printable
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
                lines = msgspec.json.Encoder().encode_lines(records)
                write_lines(_for_terminal(lines.decode()).encode() if is_terminal() else lines)
        case "csv":
            write_text(map(_for_terminal, csv_lines()) if is_terminal() else csv_lines())
        case "table":
            print_tables()


def _for_terminal(text: str) -> str:
    """The lines with whatever a terminal would obey or hide spelled as in JSON, which thus stays valid."""
    lines = text.removeprefix("\N{BYTE ORDER MARK}").replace("\r\n", "\n").split("\n")
    return "\n".join(printable(line, spell=lambda char: json.dumps(char)[1:-1]) for line in lines)
