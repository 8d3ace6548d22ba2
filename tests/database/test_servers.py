"""Servers as people set them up: with other collations, encodings and languages, and behind a pool."""

from contextlib import closing

import pytest

from streammine.errors import SettingsError
from streammine.settings.commands import RunSettings
from streammine.transport.database import Database, DatabaseMirror
from streammine.transport.outage import Unavailable
from streammine.transport.ports import Assigned, Heartbeat
from tests.database.servers import pgbouncer
from tests.database.support import PIPE, Tables
from tests.database.test_mirror import SETTINGS, SOLD, as_sets, held_after, ticks_of
from tests.postgres import PASSWORD, Postgres

STORES = ["Malaga", "Málaga", "MALAGA", "東京 🍵", "東京 🍣"]


def write(url, ticks):
    with closing(DatabaseMirror(Database(RunSettings(output_database=url)), PIPE, Heartbeat())) as mirror:
        mirror.assign(Assigned(0, {}, ()), ())
        for tick in ticks:
            mirror.write(0, [tick], SETTINGS)
            assert mirror.ready
        mirror.finish()


def check(url):
    with closing(Database(RunSettings(output_database=url))) as database:
        return database.check()


def assert_holds(tables, stores):
    ticks = ticks_of([basket | {"store": store} for store in stores for basket in SOLD[:200]])
    write(tables.url, ticks)
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks))
    assert {row["segment"] for row in tables.rows("companions")} == set(stores)


def test_stores_that_differ_in_case_or_accent_stay_apart(tables):
    assert_holds(tables, STORES)
    found = tables.execute("SELECT DISTINCT segment FROM streammine_companions WHERE segment = 'Malaga'")
    assert found == [{"segment": "Malaga"}]


@pytest.mark.parametrize("collation", ["utf8mb4_general_ci", "latin1_swedish_ci"])
def test_mysql_tables_with_the_databases_own_collation_are_converted(mariadb, collation):
    tables = Tables(mariadb.new_database())
    assert_holds(tables, STORES[:1])
    for name in ("rules", "companions", "signals", "owners"):
        encoding = collation.partition("_")[0]
        tables.execute(f"ALTER TABLE streammine_{name} CONVERT TO CHARACTER SET {encoding} COLLATE {collation}")
    assert_holds(tables, STORES)


def test_mysql_refuses_at_once_and_is_waited_for_when_down(mariadb):
    for url, code in (mariadb.url().replace(PASSWORD, "s3cret"), 1045), (mariadb.url("absent"), 1049):
        with pytest.raises(SettingsError, match=str(code)):
            check(url)
    mariadb.crash()
    try:
        with pytest.raises(Unavailable):
            check(mariadb.url())
    finally:
        mariadb.start()
    assert "will be created" in check(mariadb.new_database().replace("mysql:", "mariadb:"))


@pytest.mark.parametrize(("encoding", "stores"), [("SQL_ASCII", STORES), ("LATIN1", STORES[:3])])
def test_another_encoding_serves_for_the_names_that_it_holds(postgres, encoding, stores):
    assert_holds(Tables(postgres.new_database(encoding)), stores)


def test_an_encoding_that_cannot_hold_a_name_is_a_refusal(postgres):
    with pytest.raises(SettingsError, match=r"cannot hold a name, so use UTF8.*LATIN1"):
        assert_holds(Tables(postgres.new_database("LATIN1")), STORES)


def test_behind_pgbouncer_in_transaction_mode(postgres):
    with pgbouncer(postgres) as port:
        tables = Tables(postgres.new_database().replace(f":{postgres.port}/", f":{port}/"))
        assert_holds(tables, STORES)
        with pytest.raises(SettingsError, match="authentication failed"):
            check(tables.url.replace(PASSWORD, "s3cret"))


def test_a_postgresql_that_speaks_german_is_understood():
    with Postgres("de_DE") as server:
        Tables(server.url()).execute(f"CREATE USER crowded PASSWORD '{PASSWORD}' CONNECTION LIMIT 0")
        with pytest.raises(SettingsError, match="Passwort-Authentifizierung"):
            check(server.url().replace(PASSWORD, "s3cret"))
        with pytest.raises(SettingsError, match="existiert nicht"):
            check(server.url("absent"))
        with pytest.raises(Unavailable, match="zu viele Verbindungen"):
            check(server.url().replace("shop:", "crowded:"))
