"""Who may see the page and the API. Rules are sales data."""

from dataclasses import dataclass, field
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from werkzeug import Request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

NEEDS_TOKEN = "the page and the API are off: on this address they need --web-token-file or STREAMMINE_WEB_TOKEN"


@dataclass(frozen=True)
class Access:
    """The rule for one listening address. A token is asked for if one is set, and else only loopback is served."""

    host: str
    """The host as --listen gives it."""
    on_loopback: bool
    token: str | None = field(repr=False)

    def check(self, request: Request) -> None:
        """Raise the refusal, if there is one."""
        if self.token:
            # Digests are compared, so that the time taken does not tell the token's length either.
            if not compare_digest(sha256(_offered_token(request)).digest(), sha256(self.token.encode()).digest()):
                raise Unauthorized(
                    "send the token as 'Authorization: Bearer TOKEN'; in a browser, give it as the password",
                    www_authenticate=_challenge(request),
                )
        elif not self.on_loopback:
            raise Forbidden(NEEDS_TOKEN)
        elif not self._is_own_name(request.headers.get("Host", "")):
            # Any web site can point its own name at 127.0.0.1, and so read the API through a visitor's browser.
            raise Forbidden(
                "the Host header names another site; use localhost, or set a token to serve through a proxy"
            )

    def _is_own_name(self, host_header: str) -> bool:
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
            return name in ("localhost", self.host.lower()) or ip_address(name).is_loopback
        except ValueError:
            return False


def _challenge(request: Request) -> WWWAuthenticate:
    """Basic makes a browser prompt. The page's polls would open and close prompts without end, so they get Bearer."""
    if request.headers.get("X-Requested-With") == "streammine":
        return WWWAuthenticate("bearer", {"realm": "streammine"})
    return WWWAuthenticate("basic", {"realm": "streammine", "charset": "UTF-8"})


def _offered_token(request: Request) -> bytes:
    header = request.headers.get("Authorization", "")
    scheme, _, token = header.partition(" ")
    if scheme.lower() == "bearer":
        return token.strip().encode("latin-1")  # WSGI's spelling of the bytes that were sent
    password = request.authorization.password if header.isascii() and request.authorization else None
    return (password or "").encode()
