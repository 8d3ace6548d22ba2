"""A signal as a chat message that Slack and Mattermost show as it is written."""

import html
import re

import msgspec

from streammine.model import Signal
from streammine.output.text import printable
from streammine.signals.sentences import statement, subject

_LOOK_ALIKES = str.maketrans(
    {"*": "\N{ASTERISK OPERATOR}", "~": "\N{TILDE OPERATOR}", "`": "\N{MODIFIER LETTER GRAVE ACCENT}"}
    | {"$": "\N{FULLWIDTH DOLLAR SIGN}", "\\": "\N{FULLWIDTH REVERSE SOLIDUS}"}
)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_STARTS_MARKUP = re.compile(r"(?<=[@#:\]])(?=\S)|(?<=\.)(?=[^\W\d])|^(?=[-+#]|\d+[.)] )")
"""The places in a mention, an emoji, a link, a heading or a list at which an unseen space undoes it."""


def chat_message(signal: Signal) -> bytes:
    """The signal's record with a `text`. An item's name can mention nobody, and makes no link or formatting."""
    names = _EMPHASIS.sub("\N{FULLWIDTH LOW LINE}", printable(subject(signal)).translate(_LOOK_ALIKES))
    names = html.escape(_STARTS_MARKUP.sub("\N{ZERO WIDTH SPACE}", names), quote=False)
    return msgspec.json.encode({**msgspec.to_builtins(signal), "text": f"{names}: {statement(signal)}"})
