"""How a client logs in: with a password, with a token from an OAuth server, or with one signed for Amazon MSK."""

import os
import re
import threading
import time
from contextlib import suppress
from typing import Any, ClassVar
from urllib.parse import quote_plus, urlencode

import msgspec
from kafka.net.sasl.oauth import AbstractTokenProvider

from streammine.errors import SettingsError
from streammine.settings.files import read_text_file
from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client.https import request
from streammine.transport.outage import Unavailable

_REGION_IN_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


def login_config(settings: ConnectionSettings) -> dict[str, Any]:
    """Return the client's settings for the login."""
    if settings.mechanism not in ("OAUTHBEARER", "AWS_MSK_IAM"):
        login = {"sasl_plain_username": settings.sasl_username, "sasl_plain_password": _password(settings)}
        return login | {"sasl_mechanism": settings.mechanism}
    tokens = _Tokens(settings)
    tokens.token()  # The client asks on its own thread, where every failure would look like a lost connection.
    return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": tokens}


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Gives a token that is in the first half of its life, or a still valid one while no new one can be had."""

    _issued: ClassVar[dict[str, tuple[str, float, float]]] = {}
    """By login: the token, when to renew it, and when it expires. Every client of the process shares it."""
    _lock = threading.Lock()

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings

    def token(self) -> str:
        settings = self._settings
        now = time.time()
        login = repr((settings.oauth_token_url, settings.oauth_scope, settings.sasl_username, _password(settings)))
        with self._lock:
            token, renew_at, expires_at = self._issued.get(login, ("", 0.0, 0.0))
            if now < renew_at:
                return token
            try:
                token, seconds = _oauth_token(settings) if settings.oauth_token_url else _msk_token(settings)
            except Unavailable:
                if now >= expires_at:
                    raise
            else:
                self._issued[login] = (token, now + seconds / 2, now + seconds)
            return token

    def extensions(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self._settings.oauth_extension.items()}


class _TokenAnswer(msgspec.Struct):
    access_token: str = ""
    expires_in: float = 60
    error: str = ""


def _oauth_token(settings: ConnectionSettings) -> tuple[str, float]:
    """Return a token and its lifetime in seconds, by the client credentials grant (RFC 6749, section 4.4)."""
    form = {"grant_type": "client_credentials"}
    if settings.oauth_scope:
        form["scope"] = settings.oauth_scope
    login = f"{quote_plus(str(settings.sasl_username))}:{quote_plus(_password(settings))}"
    status, body = request(settings, "the token server", str(settings.oauth_token_url), login, urlencode(form).encode())
    answer = _TokenAnswer()
    with suppress(ValueError):
        answer = msgspec.json.decode(body, type=_TokenAnswer, strict=False)
    if not answer.access_token:
        reason = f", {answer.error[:80]}" if answer.error else ""
        raise SettingsError(
            f"the token server gave no token (status {status}{reason}); "
            "check --oauth-token-url, --oauth-scope, the client id in --sasl-username, and its secret"
        )
    return answer.access_token, answer.expires_in


def _msk_token(settings: ConnectionSettings) -> tuple[str, float]:
    """Return a token signed with the credentials that AWS's own tools would find, and for how long to use it."""
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
        from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError
    except ImportError:
        raise SettingsError("AWS_MSK_IAM needs AWS's signer: pip install 'streammine[msk]'") from None
    in_host = _REGION_IN_HOST.search(str(settings.bootstrap_servers))
    region = in_host[1] if in_host else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if not region:
        raise SettingsError("AWS_MSK_IAM needs the cluster's region: set AWS_REGION")
    try:
        # A token lasts 15 minutes, but the temporary credentials that signed it may not.
        return generate_auth_token(region)[0], 120
    except (ConnectionError, HTTPClientError) as error:
        raise Unavailable(f"AWS gave no credentials: {error}") from None
    except (BotoCoreError, ClientError, ValueError, AttributeError) as error:
        cause = "none were found" if isinstance(error, AttributeError) else error  # The signer does not check.
        advice = "give the process a role, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        raise SettingsError(f"AWS_MSK_IAM needs AWS credentials ({cause}); {advice}") from None


def _password(settings: ConnectionSettings) -> str:
    """Return the password without a last newline, which a file, or a Kubernetes Secret made from one, often has."""
    path = settings.sasl_password_file
    if not path:
        return settings.sasl_password.get_secret_value().rstrip("\r\n") if settings.sasl_password else ""
    return read_text_file(path, f"the password in {path}").rstrip("\r\n")
