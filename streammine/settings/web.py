"""Where HTTP is served, and who may see the rules there."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, PlainValidator, SecretStr, model_validator

from streammine.errors import SettingsError
from streammine.settings.files import read_text_file
from streammine.settings.values import SettingsGroup

_ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<host>[\w.-]*)):)?(?P<port>\d{1,5})", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


DEFAULT_ADDRESS = Address("127.0.0.1", 9470)


def parse_listen(value: object) -> Address | Literal["off"]:
    """Read `HOST:PORT` or `off`. A port alone stays on loopback."""
    text = str(value).strip()
    if text.lower() == "off":
        return "off"
    match = _ADDRESS.fullmatch(text)
    if not match or int(match["port"]) > 65_535:
        raise ValueError(f"expected HOST:PORT such as {DEFAULT_ADDRESS} or [::1]:{DEFAULT_ADDRESS.port}, or off")
    return Address(match["ipv6"] or match["host"] or DEFAULT_ADDRESS.host, int(match["port"]))


Listen = Annotated[Address | Literal["off"], PlainValidator(parse_listen)]


class WebSettings(SettingsGroup):
    """HTTP"""

    listen: Listen | None = Field(
        default=None,
        title="HOST:PORT",
        description=f"Where to serve the page, API and metrics, or off. By default {DEFAULT_ADDRESS}, or a free port.",
    )
    web_token: SecretStr | None = Field(
        default=None, description="The token that the page and API ask for. Off loopback they are off without one."
    )
    web_token_file: Path | None = Field(default=None, description="A file that holds that token.")

    @property
    def serves_page(self) -> bool:
        """Whether anyone can see the page and the API. Only on an address that is plainly public is that ruled out."""
        if self.listen == "off":
            return False
        try:
            is_public = not ip_address((self.listen or DEFAULT_ADDRESS).host).is_loopback
        except ValueError:
            is_public = False
        return not is_public or bool(self.web_token or self.web_token_file)

    def read_token(self) -> str | None:
        """The token in force. A blank variable is no token; a blank file is a mistake."""
        if self.web_token_file is None:
            given = self.web_token.get_secret_value() if self.web_token else ""
            return given.strip() or None
        name = f"--web-token-file {self.web_token_file}"
        token = read_text_file(self.web_token_file, name).strip()
        if len(token.splitlines()) != 1:
            raise SettingsError(f"{name} must hold the token, on one line")
        return token

    @model_validator(mode="after")
    def _token_is_usable(self) -> Self:
        if self.web_token and self.web_token_file:
            raise ValueError("give --web-token or --web-token-file, not both")
        try:
            self.read_token()
        except SettingsError as error:
            raise ValueError(str(error)) from None
        return self
