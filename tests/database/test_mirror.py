"""A miner's ticks, written to SQLite, and to a real PostgreSQL and MariaDB."""

import json
import os
import signal
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from streammine.errors import SettingsError, StateError, StreammineError
from streammine.model import Basket, Removed, Signal, SignalStory
from streammine.rules import find_companions
from streammine.settings.commands import RunSettings
from streammine.transport.database import Database, DatabaseMirror, timeout
from streammine.transport.ports import Assigned, Heartbeat, ShardsLost
from tests.database.support import FILES, PIPE, Tables
from tests.kafka import shop
from tests.postgres import PASSWORD
from tests.stream.support import ListMiner

SETTINGS = RunSettings(min_count=shop.MIN_COUNT, window=300, slide=100, tolerance=0, segment_field="store", trend=True)
NAMES = {"tea": "Earl Grey'); DROP TABLE streammine_rules; --", "crème": "Crème brûlée"}
STOPPED = Signal("store-0", "stopped", ("tea",), 0, 49.2, "2024-03-01T00:00:00Z", "2024-03-02T00:00:00Z", 7)


def ticks_of(sold):
    miner = ListMiner(SETTINGS, names=NAMES)
    return [*miner.add([Basket(each["items"], segment=each["store"]) for each in sold], 0), *miner.finish(0)]


SOLD = shop.some(1_200, stores=2)


@pytest.fixture(scope="module")
def ticks():
    return ticks_of(SOLD)


@pytest.fixture
def owner(tables):
    """Return a function that starts a mirror, as the owner of one shard."""
    mirrors = []

    def start(published=(), transport=PIPE, shard=0, segments=(), heartbeat=None):
        database = Database(RunSettings(output_database=tables.url))
        mirrors.append(DatabaseMirror(database, transport, heartbeat or Heartbeat()))
        mirrors[-1].assign(Assigned(shard, {"window": b""} if published else {}, published), segments)
        return mirrors[-1]

    yield start
    for mirror in mirrors:
        mirror.close()


def held_after(ticks):
    last = {(each.segment, each.antecedent, each.consequent): each for tick in ticks for each in tick.changes}
    return [change for change in last.values() if not isinstance(change, Removed)]


def as_sets(records, ignored=("op", "id", "shard")):
    """Records or rows in one form. A field that a record lacks is NULL in its row."""
    plain = json.loads(msgspec.json.encode(list(records)))
    kept = [
        {name: value for name, value in each.items() if value is not None and name not in ignored} for each in plain
    ]
    return sorted(
        kept,
        key=lambda each: repr([each.get(name) for name in ("segment", "antecedent", "consequent", "item", "kind")]),
    )


def test_after_each_tick_the_rows_are_the_records_that_a_reader_holds(tables, owner, ticks):
    mirror = owner()
    for number, tick in enumerate(ticks, 1):
        mirror.write(0, [tick], SETTINGS)
        assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks[:number]))
    mirror.finish()
    assert tables.rules() == shop.batch_rules(SOLD, window=300, by_store=True)
    last = {tick.record.segment: tick for tick in ticks}.values()
    companions = [each for tick in last for each in find_companions(tick.baskets, SETTINGS)]
    assert companions
    assert as_sets(tables.rows("companions")) == as_sets(companions)


def test_a_replay_merges_the_ticks_between_two_writes(tables, owner, ticks, monkeypatch):
    monkeypatch.setattr("streammine.transport.database.mirror._TIME_SHARE", 1e-9)
    mirror = owner(transport=FILES)
    for tick in ticks:
        mirror.write(0, [tick], SETTINGS)
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks[:1]))
    mirror.finish()
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks))


def test_a_start_mends_what_differs_and_leaves_the_rest(tables, owner, ticks):
    owner().write(0, ticks, SETTINGS)
    right = tables.rules()
    tables.execute("UPDATE streammine_rules SET tick = -1")
    tables.execute("UPDATE streammine_rules SET lift = 0 WHERE segment = 'store-0' AND count % 2 = 0")
    tables.execute("DELETE FROM streammine_rules WHERE segment = 'store-0' AND count % 3 = 0")
    tables.execute("INSERT INTO streammine_rules (id, shard, segment) VALUES ('stray', 5, 'closed')")
    tables.execute("INSERT INTO streammine_companions (id, shard, segment) VALUES ('stray', 0, 'closed')")
    mirror = owner(held_after(ticks))
    assert "closed" in {row["segment"] for row in tables.rows("rules")}
    mirror.write(0, [replace(ticks[-1], changes=[])], SETTINGS)
    assert tables.rules() == right
    assert all(row["lift"] and (row["tick"] == -1 or row["segment"] == "store-0") for row in tables.rows("rules"))
    assert "closed" not in {row["segment"] for row in tables.rows("companions")}


def test_a_tick_that_fails_leaves_no_part_of_itself(tables, owner, ticks):
    mirror = owner()
    mirror.write(0, ticks[:4], SETTINGS)
    before = tables.rows("rules")
    tables.execute("CREATE UNIQUE INDEX one_of_a_kind ON streammine_signals (kind)")
    clash = [STOPPED, msgspec.structs.replace(STOPPED, items=("jam",))]
    with pytest.raises(SettingsError, match="cannot use the database"):
        mirror.write(0, [replace(ticks[4], signals=clash)], SETTINGS)
    assert ticks[4].changes
    assert tables.rows("rules") == before


def test_each_signal_is_written_once_even_if_a_crash_cut_it_off(tables, owner, ticks):
    over = msgspec.structs.replace(STOPPED, kind="over", was="stopped", reason="back")
    owner().write(0, [ticks[0], replace(ticks[1], signals=[STOPPED])], SETTINGS)
    owner().write(0, [replace(ticks[2], stories=(SignalStory(STOPPED, over),))], SETTINGS)
    assert as_sets(tables.rows("signals")) == as_sets([STOPPED, over])


@pytest.mark.parametrize("kind", ["stories", "chain_stories"])
def test_a_standing_signal_has_its_latest_figures(tables, owner, ticks, kind):
    mirror, later = owner(), msgspec.structs.replace(STOPPED, expected=538.0)
    over = msgspec.structs.replace(later, kind="over", was="stopped", reason="back", until="2024-03-09T08:00:00Z")
    mirror.write(0, [replace(ticks[0], signals=[STOPPED], **{kind: (SignalStory(STOPPED),)})], SETTINGS)
    mirror.write(0, [replace(ticks[0], **{kind: (SignalStory(later),)})], SETTINGS)
    assert as_sets(tables.rows("signals")) == as_sets([later])
    mirror.write(0, [replace(ticks[0], signals=[over], **{kind: (SignalStory(STOPPED, over),)})], SETTINGS)
    assert as_sets(tables.rows("signals")) == as_sets([STOPPED, over])


def test_a_store_that_ticks_late_after_a_restart_keeps_its_companions_and_gets_its_signals(tables, owner, ticks):
    first = owner()
    first.write(0, ticks, SETTINGS)
    first.finish()
    before, last = as_sets(tables.rows("companions")), {tick.record.segment: tick for tick in ticks}
    second = owner(held_after(ticks), segments=last)
    second.write(0, [replace(last["store-1"], changes=[])], SETTINGS)
    assert as_sets(tables.rows("companions")) == before
    second.write(0, [replace(last["store-0"], changes=[], stories=(SignalStory(STOPPED, None),))], SETTINGS)
    assert len(tables.rows("signals")) == 1


@pytest.mark.parametrize("tables", ["postgres"], indirect=True)
def test_the_queries_of_the_manual(tables, owner, ticks):
    page = (Path(__file__).parents[2] / "docs/database.md").read_text()
    *queries, _ = page.partition("```sql")[2].partition("```")[0].split(";")
    over = msgspec.structs.replace(STOPPED, kind="over", was="stopped")
    mirror, standing = owner(), msgspec.structs.replace(STOPPED, items=("jam",))
    mirror.write(0, [*ticks[:-1], replace(ticks[-1], signals=[STOPPED, over, standing])], SETTINGS)
    mirror.finish()
    companions, offers, signals = map(tables.execute, queries)
    assert companions[0]["companions"][0]["item"] in shop.ITEMS
    assert offers and not any({*offer["consequent"]} <= {"tea", "jam"} for offer in offers)
    assert as_sets(signals) == as_sets([standing])


def test_a_restart_with_no_state_leaves_each_stores_rows_until_its_window_has_caught_up(tables, owner, ticks):
    first = owner()
    first.write(0, ticks, SETTINGS)
    first.finish()
    tables.execute("INSERT INTO streammine_rules (id, shard, segment, baskets) VALUES ('old', 0, 'closed', 300)")

    def rows_of(store, table="rules"):
        return as_sets(row for row in tables.rows(table) if row["segment"] == store)

    before = {store: (rows_of(store), rows_of(store, "companions")) for store in ("store-0", "store-1")}
    again, mirror, full = ticks_of(shop.some(700, stores=2, seed=5)), owner(), set()
    for number, tick in enumerate(again, 1):
        mirror.write(0, [tick], SETTINGS)
        full |= {tick.record.segment} if tick.record.baskets == 300 else set()
        for store in before.keys() - full:
            assert (rows_of(store), rows_of(store, "companions")) == before[store]
        for store in full:
            assert rows_of(store) == as_sets(rule for rule in held_after(again[:number]) if rule.segment == store)
        assert bool(rows_of("closed")) == (len(full) < 2)
    assert len(full) == 2 and again[0].changes


def test_an_input_that_ends_replaces_the_rows_of_a_fuller_window_but_a_stop_does_not(tables, owner, ticks):
    owner().write(0, ticks, SETTINGS)
    short, stopping = ticks_of(SOLD[:250]), Heartbeat()
    stopping.stopping.set()
    for heartbeat, expected in (stopping, ticks), (Heartbeat(), short):
        mirror = owner(heartbeat=heartbeat)
        mirror.write(0, short, SETTINGS)
        mirror.finish()
        assert as_sets(tables.rows("rules")) == as_sets(held_after(expected))


def test_a_former_owner_cannot_write(tables, owner, ticks):
    former = owner()
    former.write(0, ticks[:2], SETTINGS)
    owner().write(0, ticks, SETTINGS)
    right = tables.rows("rules")
    with pytest.raises(StreammineError, match="another run has started writing"):
        former.write(0, ticks[2:3], SETTINGS)
    assert tables.rows("rules") == right


class Member:
    group, shards, is_owner = "shop", 1, True
    live = True

    def confirm_owner(self, shard):
        if not self.is_owner:
            raise ShardsLost


def test_an_instance_that_claims_after_it_has_lost_its_shard_does_no_harm(tables, owner, ticks):
    heir, late = owner(transport=Member()), Member()
    heir.write(0, ticks[:-1], SETTINGS)
    late.is_owner = False
    with pytest.raises(ShardsLost):
        owner(transport=late)
    heir.write(0, ticks[-1:], SETTINGS)
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks))


def test_tables_that_are_dropped_come_back_whole(tables, owner, ticks):
    mirror = owner()
    mirror.write(0, ticks[:-1], SETTINGS)
    for name in ("rules", "companions", "owners"):
        tables.execute(f"DROP TABLE streammine_{name}")
    mirror.write(0, ticks[-1:], SETTINGS)
    assert not mirror.ready
    mirror.finish()
    assert mirror.ready
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks))
    assert {row["segment"] for row in tables.rows("companions")} == {"store-0", "store-1"}


@pytest.mark.parametrize("tables", ["postgres"], indirect=True)
def test_a_server_that_hangs_with_its_connection_open_is_an_outage(tables, owner, ticks, monkeypatch, caplog):
    mirror = owner()
    mirror.write(0, ticks[:2], SETTINGS)
    ours = "datname = current_database() AND application_name = 'streammine'"
    (backend,) = tables.execute(f"SELECT pid FROM pg_stat_activity WHERE {ours}")
    os.kill(backend["pid"], signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(timeout, "_ANSWER_SECONDS", 0.2)
            mirror.write(0, ticks[2:], SETTINGS)
    finally:
        os.kill(backend["pid"], signal.SIGCONT)
    assert not mirror.ready
    assert "no answer in 0.2 s" in caplog.text
    mirror.finish()
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks))


def test_tables_of_another_kind_or_a_newer_release_are_refused(tables, owner):
    owner()
    tables.execute("UPDATE streammine_owners SET version = 99")
    with pytest.raises(StateError, match="newer streammine"):
        owner()
    tables.execute("ALTER TABLE streammine_rules DROP COLUMN shard")
    with pytest.raises(SettingsError, match=r"streammine_rules in .* is not streammine's"):
        owner()


def test_a_column_that_an_earlier_release_lacked_is_added_and_filled(tables, owner, ticks):
    owner().write(0, ticks, SETTINGS)
    for name in ("lift", '"end"', "antecedent_names"):
        tables.execute(f"ALTER TABLE streammine_rules DROP COLUMN {name}")
    owner().write(0, ticks, SETTINGS)
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks))


@pytest.mark.parametrize("tables", ["sqlite"], indirect=True)
def test_the_tables_of_version_1_are_taken_up(tables, owner, ticks):
    for statement in Path(__file__).with_name("tables-v1.sql").read_text().split(";\n"):
        tables.execute(statement)
    assert tables.rules()
    over = msgspec.structs.replace(STOPPED, kind="over", was="stopped", reason="back", until="2024-03-09T08:00:00Z")
    over = msgspec.structs.replace(over, amount=-2.4, expected_amount=118.08)
    owner().write(0, [replace(ticks[0], signals=[over]), *ticks[1:]], SETTINGS)
    assert {row["kind"]: (row["until"], row["amount"], row["expected_amount"]) for row in tables.rows("signals")} == {
        "stopped": (None, None, None),
        "over": (over.until, -2.4, 118.08),
    }
    assert as_sets(tables.rows("rules")) == as_sets(held_after(ticks))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("rules.db", "must be a URL"),
        ("sqlite://rules.db", "names no file"),
        ("sqlite:///absent/rules.db", "a folder that exists"),
        ("sqlite:///window.db", "a file of its own"),
        ("sqlite:///notes.txt", "not a database"),
        ("mysql://shop:s3cret@127.0.0.1:{port}", "names no database"),
        ("teapot://shop:s3cret@127.0.0.1/shop", "needs a driver"),
        ("postgresql://shop:s3cret@s3cret@127.0.0.1/shop", "as %40"),
        ("postgresql://shop:s3cret@s3cret?x@127.0.0.1/shop", "as %40"),
        ("postgresql://shop:s3cret@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgres://shop@127.0.0.1:{port}/postgres?password=s3cret", "password authentication failed"),
        (f"postgresql://shop:{PASSWORD}@127.0.0.1:{{port}}/absent", '"absent" does not exist'),
    ],
)
def test_a_refusal_names_its_cause_and_no_password(postgres, url, message):
    Path("notes.txt").write_text("Order more tea.\n" * 20)
    settings = RunSettings(output_database=url.format(port=postgres.port), state="window.db")
    with pytest.raises(SettingsError, match=message) as refusal, closing(Database(settings)) as database:
        database.check()
    assert not any(secret in str(refusal.value) for secret in ("s3cret", PASSWORD))


def test_a_user_who_may_not_create_tables_is_told_so(postgres):
    tables = Tables(postgres.new_database())
    tables.execute(f"CREATE USER guest PASSWORD '{PASSWORD}'")
    settings = RunSettings(output_database=tables.url.replace("shop:", "guest:"))
    with pytest.raises(SettingsError, match="may not create"), closing(Database(settings)) as database:
        database.check()
