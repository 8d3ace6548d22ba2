"""Reads --output-database. It chooses the driver, and adds time limits that the address may override.

>>> url = parse_url("mysql://shop:secret@db/sales?read_timeout=60")
>>> url.drivername, url.query["connect_timeout"], url.query["read_timeout"]
('mysql+pymysql', '5', '60')
"""

import re

from sqlalchemy import URL, exc, make_url

from streammine.errors import SettingsError
from streammine.transport.database.tables import MYSQL

_AT_IN_A_QUERY_KEY = re.compile(r"@.*\?[^=]*@")
EXAMPLES = "such as sqlite:///rules.db or postgresql://USER:PASSWORD@HOST/DATABASE, with an @ in the password as %40"
# A host that has gone away is noticed soon, and a firewall does not drop a connection that is idle overnight.
_LIBPQ_LIMITS = {"connect_timeout": "5", "keepalives_idle": "10", "keepalives_interval": "5", "keepalives_count": "3"}
_LIBPQ_LIMITS |= {"tcp_user_timeout": "25000", "application_name": "streammine"}
_PYMYSQL_LIMITS = {"connect_timeout": "5", "read_timeout": "10", "write_timeout": "10"}
_DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}
_DRIVERS |= dict.fromkeys(MYSQL, "mysql+pymysql")


def parse_url(address: str) -> URL:
    """Return the URL to connect with. No message repeats the address, which may have a password."""
    try:
        url = make_url(address.strip())
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or _has_unescaped_at(address, url):
        raise SettingsError(f"--output-database must be a URL, {EXAMPLES}")
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    if url.drivername.startswith("postgresql+psycopg"):
        return url.set(query=_LIBPQ_LIMITS | dict(url.query) | {"client_encoding": "utf8"})
    if url.get_backend_name() in MYSQL and not url.database:
        raise SettingsError("--output-database names no database: write mysql://USER:PASSWORD@HOST/DATABASE")
    if url.drivername.endswith("+pymysql"):
        return url.set(query=_PYMYSQL_LIMITS | dict(url.query) | {"charset": "utf8mb4"})
    if url.get_backend_name() == "sqlite" and (url.host or url.database in (None, "", ":memory:")):
        raise SettingsError("--output-database names no file: write sqlite:///rules.db, or sqlite:////srv/rules.db")
    return url


def _has_unescaped_at(address: str, url: URL) -> bool:
    """Return whether an @ that is not written as %40 has put the rest of the password where it would be printed."""
    in_host = "@" in str(url.host)
    in_database = bool(url.username) and "@" in str(url.database)
    return in_host or in_database or bool(_AT_IN_A_QUERY_KEY.search(address))
