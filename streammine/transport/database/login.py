"""The SQLSTATE of a login that PostgreSQL has refused.

libpq gives only the server's message, which is in the server's language. It gives the code instead if it is told to
while it connects, which psycopg has no call for. So a refused login is made once more, through libpq itself.
"""

import ctypes
import re
import selectors
import sys

from psycopg import pq
from psycopg.conninfo import make_conninfo

_ONLY_THE_CODE = 3  # PQERRORS_SQLSTATE
_CODE = re.compile(rb": +([0-9A-Z]{5})$", re.MULTILINE)
_WAIT_SECONDS = 5
_WAITS_FOR: dict[int, int] = {
    pq.PollingStatus.READING: selectors.EVENT_READ,
    pq.PollingStatus.WRITING: selectors.EVENT_WRITE,
}


def login_state(parameters: dict[str, str]) -> str | None:
    """Try to log in, and return the code with which the server refuses. None if it gives none."""
    connection = pq.PGconn.connect_start(make_conninfo(**parameters).encode())
    try:
        _libpq().PQsetErrorVerbosity(ctypes.c_void_p(connection.pgconn_ptr), _ONLY_THE_CODE)
        step: int = pq.PollingStatus.WRITING
        while step in _WAITS_FOR and connection.status != pq.ConnStatus.BAD:
            with selectors.DefaultSelector() as selector:
                selector.register(connection.socket, _WAITS_FOR[step])
                if not selector.select(_WAIT_SECONDS):
                    return None
            step = connection.connect_poll()
        codes = _CODE.findall(connection.error_message)
        return codes[-1].decode() if codes else None
    finally:
        connection.finish()


def _libpq() -> ctypes.CDLL:
    """Return the very copy that psycopg uses. A compiled module leads to the libraries that it is linked with."""
    if pq.__impl__ == "python":
        return ctypes.CDLL(pq.misc.find_libpq_full_path())
    return ctypes.CDLL(sys.modules[pq.PGconn.__module__].__file__)
