"""Web addresses that may hold a login, and so are secrets."""

import base64
import re
from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator, SecretStr

_URL = re.compile(
    r"(?P<scheme>https?://)((?P<login>[^/?#]*)@)?"
    r"(?P<rest>([\w.-]+|\[[0-9A-Fa-f:.]+\])(:(?P<port>\d{1,5}))?([/?][!-~]*)?)"
)


def _check(url: SecretStr) -> SecretStr:
    match = _URL.fullmatch(url.get_secret_value().strip())
    if not match or int(match["port"] or 0) > 65_535:
        raise ValueError(
            "expected https://[USER:PASSWORD@]HOST[:PORT] or http://, with no spaces, and a / in the password as %2F"
        )
    return SecretStr(match[0])


SecretUrl = Annotated[SecretStr, AfterValidator(_check)]


def split_login(url: str) -> tuple[str, str]:
    """Return a checked address without its login, and the login. `urlsplit` would refuse and print some passwords."""
    match = _URL.fullmatch(url)
    assert match
    return match["scheme"] + match["rest"], unquote(match["login"] or "")


def basic_authorization(login: str) -> str:
    """Return the Authorization header for USER:PASSWORD."""
    return f"Basic {base64.b64encode(login.encode()).decode()}"
