"""A signal as a message that a chat service shows as it is written. The service is told from the webhook's address.

No escape works in every service. So in a name, a character that could make markup gives way to one that looks like it,
and an unseen space breaks up mentions and links:

>>> print(ascii(_inert("*SALE* @here")))
'\\u2217SALE\\u2217 @\\u200bhere'
"""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from streammine.model import Signal
from streammine.output.text import printable
from streammine.signals.sentences import instead, statement, subject

_LOOK_ALIKES = str.maketrans(
    {"*": "\N{ASTERISK OPERATOR}", "~": "\N{TILDE OPERATOR}", "`": "\N{MODIFIER LETTER GRAVE ACCENT}"}
    | {"$": "\N{FULLWIDTH DOLLAR SIGN}", "\\": "\N{FULLWIDTH REVERSE SOLIDUS}"}
)
_ANGLES = str.maketrans("<>", "\N{FULLWIDTH LESS-THAN SIGN}\N{FULLWIDTH GREATER-THAN SIGN}")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_STARTS_MARKUP = re.compile(r"(?<=[@#:\]|{])(?=\S)|(?<=\.)(?=[^\W\d])|^(?=[-+#]|\d+[.)] )")
"""The points in a mention, an emoji, a link, a spoiler, a heading or a list at which an unseen space undoes it."""
_LONGEST_SUBJECT = 900
"""Discord takes 2,000 UTF-16 units, and a character may be two."""
_SUPPRESS_EMBEDS = 1 << 2

Message = dict[str, Any]
Members = Sequence[Signal]
"""One signal, or those of a product range."""


def _inert(names: str) -> str:
    """The names, with no markup left in them but for what angle brackets make."""
    names = _EMPHASIS.sub("\N{FULLWIDTH LOW LINE}", printable(names).translate(_LOOK_ALIKES))
    names = _STARTS_MARKUP.sub("\N{ZERO WIDTH SPACE}", names)
    return names if len(names) <= _LONGEST_SUBJECT else f"{names[:_LONGEST_SUBJECT]}…"


def _plain_text(members: Members) -> str:
    """The sentence for a service that would show `&lt;` as it stands."""
    return f"{_inert(subject(members))}: {statement(members)}{_inert(instead(members))}".translate(_ANGLES)


def _record_with_text(members: Members) -> Message:
    """Slack and Mattermost show `text`, and pass over the rest."""
    names = html.escape(_inert(subject(members)), quote=False)
    substitutes = html.escape(_inert(instead(members)), quote=False)
    message = {**msgspec.to_builtins(members[0]), "text": f"{names}: {statement(members)}{substitutes}"}
    return message | {"members": members} if len(members) > 1 else message


def _discord(members: Members) -> Message:
    return {"content": _plain_text(members), "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def _google_chat(members: Members) -> Message:
    """It refuses any field that it does not know."""
    return {"text": _plain_text(members)}


def _teams(members: Members) -> Message:
    """An Adaptive Card. The record stays, since the same hosts serve users' own workflows."""
    block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": _plain_text(members)}]}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [block]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return _record_with_text(members) | {"type": "message", "attachments": [attachment]}


_SERVICES: dict[str, Callable[[Members], Message]] = {
    r"discord(app)?\.com(:\d+)?/(?![^?]*/slack\b)": _discord,  # That ending asks for Slack's form.
    r"hooks\.slack(-gov)?\.com[:/]": _record_with_text,
    r"[^?]*/hooks/[a-z0-9]{26}$": _record_with_text,  # Mattermost, on any host
    r"chat\.googleapis\.com[:/]": _google_chat,
    r"(logic\.azure\.(com|us)|api\.powerplatform\.com)[:/]": _teams,
}
"""By how an address goes on, after its scheme and any subdomains."""


def is_chat(url: str) -> bool:
    """Whether people read what is posted to this address. Any other may be a program that wants each record."""
    return _form_for(url) is not None


def chat_message(members: Members, url: str) -> bytes:
    """What to post to this address. An item's name can mention nobody, and makes no link or formatting."""
    return msgspec.json.encode((_form_for(url) or _record_with_text)(members))


def _form_for(url: str) -> Callable[[Members], Message] | None:
    forms = (form for site, form in _SERVICES.items() if re.match(rf"https?://([\w-]+\.)*{site}", url, re.IGNORECASE))
    return next(forms, None)
