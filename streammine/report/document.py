"""Wraps a report's contents, the page's scripts and its styles into one HTML file that loads nothing."""

import gzip
import json
import re
from base64 import b64encode
from html import escape
from pathlib import Path
from string import Template

import msgspec

from streammine.output.briefing import as_html
from streammine.output.csp import inline_source
from streammine.report.contents import ReportContents

_OWN = Path(__file__).with_name("page")
_SHARED = Path(__file__).parent.parent / "web" / "page"
_STYLES = [
    *(_SHARED / f"{name}.css" for name in ("theme", "frame", "lists", "briefing", "charts")),
    _OWN / "report.css",
]
_IMPORT = re.compile(r'(?<=from ")(\.[./\w]*/)(\w+\.js)(?=";)')
"""Matches the folder and the name of a script that another imports."""
_START = 'import "report.js";'
_PLAIN_LINES = 20
_NAMES_IN_TITLE = 3


def render(contents: ReportContents) -> str:
    """The file's text. The same contents give the same text."""
    style = "".join(path.read_text(encoding="utf-8") for path in _STYLES)
    modules = json.dumps({"imports": _modules(_OWN / "report.js", {})})
    policy = (
        f"default-src 'none'; script-src data: {inline_source(modules)} {inline_source(_START)}; "
        f"style-src {inline_source(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return Template((_OWN / "report.html").read_text(encoding="utf-8")).substitute(
        policy=policy,
        title=escape(_title(contents)),
        icon=_data_url("image/svg+xml", (_SHARED / "icon.svg").read_bytes()),
        style=style,
        modules=modules,
        start=_START,
        warnings=_warnings(contents),
        briefing=as_html(contents.briefings[""]),
        plain=_plain(contents),
        data=b64encode(gzip.compress(msgspec.json.encode(contents), 6, mtime=0)).decode(),
    )


def _modules(path: Path, found: dict[str, str]) -> dict[str, str]:
    """Add this script and all that it imports, each as a URL under its bare name, since a URL has no folder."""
    if path.name not in found:
        source = path.read_text(encoding="utf-8")
        found[path.name] = _data_url("text/javascript", _IMPORT.sub(r"\2", source).encode())
        for folder, name in _IMPORT.findall(source):
            _modules(path.parent / folder / name, found)
    return found


def _title(contents: ReportContents) -> str:
    names = [each["name"] for each in contents.inputs]
    return f"{names[0]} and {len(names) - 1} more files" if len(names) > _NAMES_IN_TITLE else ", ".join(names)


def _warnings(contents: ReportContents) -> str:
    return "".join(f"<li>Warning: {escape(warning)}</li>" for warning in contents.warnings)


def _plain(contents: ReportContents) -> str:
    """The first findings as text, for a mail program's preview, which runs no script."""
    latest = [signal["over"] or signal for signal in contents.signals]
    lists = {
        "Signals": [line.get("text") or latest[line["rows"][0]]["text"] for line in contents.signal_lines],
        "Bundles": [
            f"{' + '.join(bundle.get('names', bundle['items']))}: together in {bundle['count']:,} baskets"
            for bundle in contents.bundles[: contents.top]
        ],
    }
    parts = ["<p>Open this file in a browser for the charts, the products and all else.</p>"]
    for heading, lines in lists.items():
        if lines:
            entries = "".join(f"<li>{escape(line)}</li>" for line in lines[:_PLAIN_LINES])
            cut = f", the first {_PLAIN_LINES} of {len(lines):,}" if len(lines) > _PLAIN_LINES else ""
            parts.append(f"<h2>{heading}{cut}</h2><ol>{entries}</ol>")
    return "".join(parts)


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"
