"""One post to a webhook. The address is a secret, so nothing that is told of a failure has any part of it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import unquote
from urllib.request import HTTPRedirectHandler, Request, build_opener

from streammine.model import Signal
from streammine.output.chat import chat_message, is_chat
from streammine.output.text import printable
from streammine.settings.urls import basic_authorization, split_login

_BAD_POST = frozenset((400, 413, 422))
"""The statuses that fault one post, which would hold up the others for ever."""
_TIMEOUT_SECONDS = 10
_REASON_BYTES = 8_192
_REASON_SHOWN = 300
_TOKEN = re.compile(r"[^/&=]{8,}")


class PostFailure(NamedTuple):
    """Why a post was not delivered."""

    cause: str
    is_final: bool = False
    """The same post would fail again."""
    retry_after: float = 0.0
    reason: str = ""
    """The server's own words, which may differ each time."""


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST would become a GET, and seem delivered."""

    def redirect_request(self, *_: object) -> None:
        return None


class WebhookClient:
    """Posts signals to one address, in the form that its service takes."""

    def __init__(self, url: str) -> None:
        self._url, login = split_login(url)
        self.is_chat = is_chat(self._url)
        self._headers = {"Content-Type": "application/json", "User-Agent": "streammine"}
        if login:
            self._headers["Authorization"] = basic_authorization(login)
        self._secrets = _secrets_in(self._url, login)

    def post(self, signals: Sequence[Signal]) -> PostFailure | None:
        """Post once. A library's own message may hold the address, so only the kind of failure is passed on."""
        try:
            request = Request(self._url, chat_message(signals, self._url), self._headers)
            build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()
        except HTTPError as error:
            with error:
                wait = error.headers.get("Retry-After", "")
                reason = self._reason_in(error)
            retry_after = float(wait) if wait.isdecimal() else 0
            return PostFailure(f"answered {error.code}", error.code in _BAD_POST, retry_after, reason)
        except (OSError, HTTPException, ValueError) as error:
            wrapped = getattr(error, "reason", None)
            cause = wrapped if isinstance(wrapped, OSError) else error
            return PostFailure(f"gave no answer ({type(cause).__name__})")
        return None

    def _reason_in(self, refusal: HTTPError) -> str:
        """Return the start of the answer as one line, without what it repeats of the address."""
        text = ""
        with suppress(OSError, HTTPException):
            text = refusal.read(_REASON_BYTES).decode(errors="replace")
        for secret in self._secrets:
            text = text.replace(secret, "***")
        one_line = " ".join(text.split())
        return printable(one_line[:_REASON_SHOWN])


def _secrets_in(url: str, login: str) -> list[str]:
    """Return the parts of an address that an answer might give away, the longest first."""
    after_host = re.sub("^.*?//[^/?]*/?", "", url)
    path, _, query = after_host.partition("?")
    parts = [path, query, *_TOKEN.findall(f"{path}&{query}")]
    parts += [unquote(part) for part in parts]
    if login:
        password = login.rpartition(":")[2]
        parts += [password, basic_authorization(login).removeprefix("Basic ")]
    return sorted(filter(None, parts), key=len, reverse=True)
