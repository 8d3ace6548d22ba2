"""TLS for the brokers, and requests to the web servers beside them: the schema registry and the token server."""

import ssl
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from streammine.errors import SettingsError
from streammine.settings.kafka import ConnectionSettings
from streammine.settings.urls import basic_authorization
from streammine.transport.outage import Unavailable, is_transient

_LONGEST_ANSWER = 16 << 20


def tls_context(settings: ConnectionSettings, *, trust_system: bool = False) -> ssl.SSLContext:
    """Load the certificates. The client would take a bad file for a broker that is down."""
    key_password = settings.kafka_option.get("ssl_password")
    loading = "--ssl-cafile"
    try:
        context = ssl.create_default_context(cafile=settings.ssl_cafile)
        if settings.ssl_cafile:
            # Python 3.13 is strict by default, and refuses private authorities that Java accepts, such as Strimzi's.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if trust_system:
                context.load_default_certs()
        if settings.ssl_certfile:
            loading = "--ssl-certfile with its key (an encrypted key needs --kafka-option ssl_password)"
            password = key_password.get_secret_value() if key_password else ""
            context.load_cert_chain(settings.ssl_certfile, settings.ssl_keyfile, password)
    except OSError as error:
        raise SettingsError(f"cannot load {loading}: {error.strerror or error}") from None
    return context


def request(
    settings: ConnectionSettings, name: str, url: str, login: str = "", form: bytes | None = None
) -> tuple[int, bytes]:
    """Return the status and body of a GET, or of a POST of `form`. `login` is USER:PASSWORD.

    Raises `Unavailable` if the server is down or busy, and `SettingsError` if TLS with it cannot work.
    """
    server = f"{name} at {urlsplit(url).netloc}"
    asked = Request(url, form)
    if login:
        asked.add_unredirected_header("Authorization", basic_authorization(login))
    context = tls_context(settings, trust_system=True) if asked.type == "https" else None
    try:
        try:
            response = urlopen(asked, timeout=10, context=context)
        except HTTPError as error:
            response = error
        with response:
            status = response.status
            body = response.read(_LONGEST_ANSWER)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", None) or error
        if isinstance(cause, ssl.SSLCertVerificationError):
            advice = "check its host name, or add its authority to --ssl-cafile"
            raise SettingsError(f"cannot trust {server} ({cause.verify_message}); {advice}") from None
        if "CERTIFICATE" in str(cause) or "WRONG_VERSION_NUMBER" in str(cause):
            raise SettingsError(f"no TLS with {server} ({cause}); check https:// and --ssl-certfile") from None
        raise Unavailable(f"{server} gave no answer: {cause}") from None
    if is_transient(status):
        raise Unavailable(f"{server} answered {status}")
    return status, body
