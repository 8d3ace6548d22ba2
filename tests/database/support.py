"""The tables as a reader sees them, through the database's own driver."""

import json
import sqlite3
from contextlib import closing, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import psycopg
import pymysql

LISTS = {"antecedent", "consequent", "antecedent_names", "consequent_names", "companions", "items", "names"}
PIPE = SimpleNamespace(live=True)
FILES = SimpleNamespace(live=False)
"""All that a mirror asks of a transport."""


class Tables:
    def __init__(self, url):
        self.url = url
        self.flags = ["--output-database", url]

    def execute(self, statement):
        """Return the rows as dictionaries."""
        with closing(self._connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            names = [column[0] for column in cursor.description or ()]
            rows = [dict(zip(names, row, strict=True)) for row in (cursor.fetchall() if names else ())]
            connection.commit()
        return [row | {name: json.loads(row[name]) for name in LISTS if isinstance(row.get(name), str)} for row in rows]

    def _connect(self):
        url = urlsplit(self.url)
        if url.scheme == "sqlite":
            return sqlite3.connect(url.path[1:])
        if url.scheme == "postgresql":
            return psycopg.connect(self.url, client_encoding="utf8")
        login = {"host": url.hostname, "port": url.port, "user": url.username, "password": url.password}
        return pymysql.connect(**login, database=url.path[1:], sql_mode="ANSI_QUOTES")

    def rows(self, table):
        """Return none while the table or the server is not there."""
        with suppress(sqlite3.OperationalError, psycopg.OperationalError, psycopg.errors.UndefinedTable, pymysql.Error):
            return self.execute(f"SELECT * FROM streammine_{table}")
        return []

    def rules(self):
        counts = ("count", "antecedent_count", "consequent_count", "baskets")
        return {
            (row["segment"], tuple(row["antecedent"]), tuple(row["consequent"])): tuple(row[name] for name in counts)
            for row in self.rows("rules")
        }
