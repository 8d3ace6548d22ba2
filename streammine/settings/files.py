"""The small text files that hold settings or secrets."""

from pathlib import Path

from streammine.errors import SettingsError


def read_text_file(path: Path, name: str) -> str:
    """The text, without the byte order mark that Notepad adds. `name` is what a message calls the file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeError:
        raise SettingsError(f"{name} is not UTF-8 text: save it as UTF-8") from None
