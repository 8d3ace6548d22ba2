"""A signal as a message that a chat service shows as it is written. The service is told from the webhook's address."""

import html
import re
from collections.abc import Callable
from typing import Any

import msgspec

from streammine.model import Signal
from streammine.output.text import printable
from streammine.signals.sentences import statement, subject

_LOOK_ALIKES = str.maketrans(
    {"*": "\N{ASTERISK OPERATOR}", "~": "\N{TILDE OPERATOR}", "`": "\N{MODIFIER LETTER GRAVE ACCENT}"}
    | {"$": "\N{FULLWIDTH DOLLAR SIGN}", "\\": "\N{FULLWIDTH REVERSE SOLIDUS}"}
)
_ANGLES = str.maketrans("<>", "\N{FULLWIDTH LESS-THAN SIGN}\N{FULLWIDTH GREATER-THAN SIGN}")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_STARTS_MARKUP = re.compile(r"(?<=[@#:\]|{])(?=\S)|(?<=\.)(?=[^\W\d])|^(?=[-+#]|\d+[.)] )")
"""The places in a mention, an emoji, a link, a spoiler, a heading or a list at which an unseen space undoes it."""
_LONGEST_SUBJECT = 900
"""Discord takes 2,000 UTF-16 units, and a character may be two."""
_SUPPRESS_EMBEDS = 1 << 2

Message = dict[str, Any]


def _inert_subject(signal: Signal) -> str:
    """The names, with no markup left in them but for what angle brackets make."""
    names = _EMPHASIS.sub("\N{FULLWIDTH LOW LINE}", printable(subject(signal)).translate(_LOOK_ALIKES))
    names = _STARTS_MARKUP.sub("\N{ZERO WIDTH SPACE}", names)
    return names if len(names) <= _LONGEST_SUBJECT else f"{names[:_LONGEST_SUBJECT]}…"


def _plain_text(signal: Signal) -> str:
    """The sentence for a service that would show `&lt;` as it stands."""
    return f"{_inert_subject(signal).translate(_ANGLES)}: {statement(signal)}"


def _record_with_text(signal: Signal) -> Message:
    """Slack and Mattermost show `text`, and pass over the rest."""
    names = html.escape(_inert_subject(signal), quote=False)
    return {**msgspec.to_builtins(signal), "text": f"{names}: {statement(signal)}"}


def _discord(signal: Signal) -> Message:
    return {"content": _plain_text(signal), "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def _google_chat(signal: Signal) -> Message:
    """It refuses any field that it does not know."""
    return {"text": _plain_text(signal)}


def _teams(signal: Signal) -> Message:
    """An Adaptive Card. The record stays, since the same hosts serve users' own workflows."""
    block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": _plain_text(signal)}]}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [block]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return _record_with_text(signal) | {"type": "message", "attachments": [attachment]}


_SERVICES: dict[str, Callable[[Signal], Message]] = {
    r"discord(app)?\.com(:\d+)?/(?![^?]*/slack\b)": _discord,  # That ending asks for Slack's form.
    r"chat\.googleapis\.com[:/]": _google_chat,
    r"(logic\.azure\.(com|us)|api\.powerplatform\.com)[:/]": _teams,
}
"""By how an address goes on, after its scheme and any subdomains."""


def chat_message(signal: Signal, url: str) -> bytes:
    """What to post to this address. An item's name can mention nobody, and makes no link or formatting."""
    matching = (
        form for site, form in _SERVICES.items() if re.match(rf"https?://([\w-]+\.)*{site}", url, re.IGNORECASE)
    )
    return msgspec.json.encode(next(matching, _record_with_text)(signal))
