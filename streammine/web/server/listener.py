"""Opens the listening socket, and starts the server on it."""

import errno
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

from streammine.errors import SettingsError
from streammine.settings.web import DEFAULT_ADDRESS, Address, WebSettings
from streammine.web.latest_ticks import LatestTicks
from streammine.web.server.access import NEEDS_TOKEN, Access
from streammine.web.server.app import App
from streammine.web.server.connections import answering
from streammine.web.status import Status

log = logging.getLogger(__name__)


@contextmanager
def serve(settings: WebSettings, status: Status, latest: LatestTicks) -> Iterator[str | None]:
    """Answer HTTP in the background for as long as the block runs. Gives the URL, or None with `--listen off`."""
    if settings.listen == "off":
        yield None
        return
    host = (settings.listen or DEFAULT_ADDRESS).host
    with _bind(settings.listen) as listener:
        bound_ip, port = listener.getsockname()[:2]
        access = Access(host, ip_address(bound_ip).is_loopback, settings.read_token())
        if not (access.on_loopback or access.token):
            log.warning("serving only metrics and health; %s", NEEDS_TOKEN)
        with answering(listener, App(access, status, latest)):
            yield f"http://{Address(host, port)}/"


def _bind(asked: Address | None) -> socket.socket:
    """Listen on the address that was asked for. With none, take the default one, or a free port if that is busy."""
    address = asked or DEFAULT_ADDRESS
    try:
        return socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        if asked or error.errno != errno.EADDRINUSE:
            cause = str(error.strerror).partition(" (while")[0]
            raise SettingsError(f"cannot listen on {address}: {cause}; give --listen another address, or off") from None
    listener = socket.create_server((address.host, 0))
    log.warning("port %d is busy, so listening on port %d instead", address.port, listener.getsockname()[1])
    return listener
