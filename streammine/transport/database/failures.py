"""Tells an outage from a refusal. A server's errors go by their codes, since its messages may be in any language."""

import re

from sqlalchemy import exc

from streammine.transport.database.tables import MYSQL

# What has no code of its own, and is always in English: the refusals of libpq, PgBouncer and SQLite.
_REFUSAL = re.compile(
    r"authentication failed|no password supplied|no such (database|user)|certificate|does not support SSL"
    r"|invalid \S+ value|invalid connection option|unable to open database file|readonly database|malformed"
)
_POOLER = "08P01"
# A missing table, and the classes: connection, transaction state, rollback, resources, locks, shut down, and system.
_OUTAGE_STATES = ("42P01", "08", "25", "40", "53", "55", "57", "58")
_UNTRANSLATABLE = "22P05"
_MYSQL_OUTAGES = {
    *(1021, 1040, 1114, 1203, 1226),  # out of disk or connections
    *(1047, 1053, 1158, 1159, 1160, 1161, 1290, 1317, 1836, 1927, 4031),  # shut down, cut off or read-only
    *(1205, 1213),  # locks
    *(1050, 1060, 1061, 1146),  # a table that has been dropped, or that another instance is making
    *(0, 2002, 2003, 2005, 2006, 2013, 2055),  # no connection
}


def is_outage(error: exc.DBAPIError, dialect: str) -> bool:
    """Return whether the same request may work later."""
    state = getattr(error.orig, "sqlstate", None)
    if state in (None, _POOLER) and _REFUSAL.search(str(error.orig)):
        return False
    if dialect in MYSQL:
        return error.connection_invalidated or (error.orig is not None and error.orig.args[0] in _MYSQL_OUTAGES)
    if state:
        return bool(state.startswith(_OUTAGE_STATES))
    return error.connection_invalidated or isinstance(error, exc.OperationalError | exc.InterfaceError)


def lacks_a_character(error: exc.DBAPIError) -> bool:
    """Return whether the database's encoding cannot hold what was sent."""
    return getattr(error.orig, "sqlstate", None) == _UNTRANSLATABLE
