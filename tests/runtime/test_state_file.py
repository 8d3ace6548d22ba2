"""The state file in this process: which files are resumed, and what a crash or damage leaves."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner

from streammine.baskets import Baskets, Batch
from streammine.cli.app import app
from streammine.daemon.service import Service
from streammine.errors import SettingsError, StateError, StreammineError
from streammine.model import Basket, Operation, Rule
from streammine.output.rejects import RejectLog
from streammine.settings.commands import RunSettings
from streammine.transport.files.inputs import find_inputs
from streammine.transport.files.source import FileSource
from streammine.transport.files.state_file import StateFile
from streammine.transport.files.transport import StateFileTransport
from streammine.transport.ports import Sink
from tests.runtime.program import as_lines, assert_exact, random_baskets

pytestmark = pytest.mark.usefixtures("compiled")

STATE = Path("s.db")
BASKETS = random_baskets(1500)


class Crash(Exception):
    pass


class Reader(Sink):
    """A sink that keeps the records of every run, and can fail halfway through its nth tick."""

    def __init__(self):
        self.records, self.rejected, self.signals, self.ticks_left = [], [], [], -1

    def publish(self, rejected, ticks):
        self.rejected += rejected
        for tick in ticks:
            records = msgspec.json.decode(msgspec.json.encode([*tick.changes, tick.record]))
            self.ticks_left -= 1
            self.records += records if self.ticks_left else records[: len(records) // 2]
            if not self.ticks_left:
                raise Crash
            self.signals += tick.signals

    def run(self, *files, crash_at_tick=-1, **options):
        self.ticks_left, before = crash_at_tick, len(self.records)
        settings = RunSettings(**{"window": 200, "slide": 100, "min_count": 12, **options})

        def transport(heartbeat):
            source = FileSource(find_inputs(files), settings, heartbeat)
            return StateFileTransport(source, self, state)

        with closing(StateFile(STATE)) as state:
            Service(settings, {}).run(transport, lambda: None, RejectLog())
        return self.records[before:]


def write(name, baskets):
    Path(name).write_text(as_lines(baskets))
    return name


@pytest.fixture
def reader():
    return Reader()


@pytest.mark.parametrize("tick", [1, 3, 5, 6, 15])
def test_a_tick_that_was_stored_but_half_written_is_repeated(reader, tick):
    with pytest.raises(Crash):
        reader.run(write("a.jsonl", BASKETS), crash_at_tick=tick)
    reader.run("a.jsonl")
    assert_exact(reader.records, BASKETS, 200, 12)
    assert [record["tick"] for record in reader.records if record["op"] == "tick"][:15] == list(range(1, 16))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(("monday", 0, 730), ("tuesday", 730, 1500), id="one export a day"),
        pytest.param(("export", 0, 730), ("export", 730, 1500), id="overwritten"),
        pytest.param(("log", 0, 20), ("log", 0, 1500), id="appended to"),
        pytest.param(("log", 0, 730), ("log.1", 0, 1500), id="appended to and rotated"),
        pytest.param(("log", 0, 1500), ("moved", 0, 1500), id="renamed"),
    ],
)
def test_each_basket_is_counted_once(reader, first, second):
    for name, start, end in (first, second):
        reader.run(write(name, BASKETS[start:end]))
    assert_exact(reader.records, BASKETS, 200, 12)


def test_another_file_that_opens_with_the_same_line_is_read_whole(reader):
    reader.run(write("a", BASKETS[:1]))
    assert reader.run(write("b", BASKETS[:100]))[-1]["seen"] == 101


def test_running_again_over_every_export_reads_only_the_new_one(reader):
    days = [write(f"day{day}", BASKETS[day * 500 : day * 500 + 500]) for day in range(3)]
    reader.run(*days[:2])
    reader.run(*days)
    assert [record for record in reader.run(*days) if record["op"] != "tick"] == []
    assert_exact(reader.records, BASKETS, 200, 12)


def test_appended_line_items_may_sort_in_among_the_old_ones(reader):
    def rows(numbers):
        return "".join(f"{number},i{number},2024-05-01T09:{number:02}:00Z\n" for number in numbers)

    Path("a.csv").write_text("basket,item,time\n" + rows([10, 30, 20]))
    reader.run("a.csv")
    Path("a.csv").write_text("basket,item,time\n" + rows([10, 30, 20, 5, 25]))
    assert reader.run("a.csv")[-1]["seen"] == 5


def test_a_sink_that_can_be_read_back_is_sent_what_it_lacks_and_no_repeats(reader):
    with pytest.raises(Crash):
        reader.run(write("a.jsonl", BASKETS), crash_at_tick=3, signals=False)
    held = {}
    for record in reader.records:
        if record["op"] != "tick":
            held[str(record["antecedent"] + record["consequent"])] = record
    reader.published = lambda: [msgspec.convert(record, Rule) for record in held.values() if "count" in record]
    assert next(record["tick"] for record in reader.run("a.jsonl") if record["op"] == "tick") > 3
    assert_exact(reader.records, BASKETS, 200, 12)


def test_a_sink_that_can_be_read_back_is_still_sent_the_signals_of_a_lost_tick(reader):
    with pytest.raises(Crash):
        reader.run(write("a.jsonl", BASKETS), crash_at_tick=4)
    assert 4 not in {signal.tick for signal in reader.signals}
    reader.published = list
    reader.run("a.jsonl")
    assert 4 in {signal.tick for signal in reader.signals}
    assert len({signal.identity for signal in reader.signals}) == len(reader.signals)


def test_a_resumed_file_does_not_reject_a_record_again(reader):
    Path("a.jsonl").write_text(as_lines(BASKETS[:10]) + "{oops\n" + as_lines(BASKETS[10:]))
    with pytest.raises(Crash):
        reader.run("a.jsonl", crash_at_tick=7)
    reader.run("a.jsonl")
    assert [record.number for record in reader.rejected] == [11]


def test_new_thresholds_publish_only_the_difference(reader):
    reader.run(write("a.jsonl", BASKETS))
    assert {record["op"] for record in reader.run("a.jsonl", min_count=20, tolerance=9)} == {"removed", "tick"}


@pytest.mark.parametrize("change", [{"window": 400}, {"window": "7d", "slide": "1d"}, {"fold_case": True}])
def test_settings_that_the_window_cannot_serve_are_refused_with_the_way_out(reader, change):
    reader.run(write("a.jsonl", BASKETS[:700]))
    with pytest.raises(SettingsError, match="streammine reset"):
        reader.run("a.jsonl", **change)
    reader.run(write("b.jsonl", BASKETS[700:]))
    assert_exact(reader.records, BASKETS, 200, 12)


def test_the_inbox_keeps_what_is_mined_and_no_record_as_it_came():
    line = Basket(["tea"], "7", 9.0, "north", 8.0, "stdin", 3, b"card", "1", operation=Operation.ADD, line_key="[4]")
    line = msgspec.structs.replace(line, quantities=[-1.5], amounts=[-250])
    with closing(StateFile(STATE)) as state:
        state.add_to_inbox(Batch(Baskets.of([line]), names={"1": "Tea"}), {})
    with closing(StateFile(STATE)) as state:
        [(_, stored)] = state.inbox()
    assert (list(stored.baskets), stored.names) == ([msgspec.structs.replace(line, raw=b"")], {"1": "Tea"})


def test_state_from_a_newer_release_is_refused(reader):
    reader.run(write("a.jsonl", BASKETS[:100]))
    with closing(sqlite3.connect(STATE)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(SettingsError, match=r"newer.*streammine reset"):
        reader.run("a.jsonl")


def test_damage_anywhere_is_an_error_that_leaves_the_file_alone_or_does_no_harm(reader):
    reader.run(write("a.jsonl", BASKETS[:400]))
    sound, history, rng, refusals = STATE.read_bytes(), list(reader.records), random.Random(0), 0
    write("b.jsonl", BASKETS[400:500])
    used = [at for at, byte in enumerate(sound) if byte]
    spoilt = [sound[:at] + bytes([sound[at] ^ 0x10]) + sound[at + 1 :] for at in rng.sample(used, 60) + used[:40]]
    for damaged in [sound[:100], sound[: len(sound) // 2], sound[:4096] + bytes(len(sound) - 4096), *spoilt]:
        STATE.write_bytes(damaged)
        try:
            records = reader.run("a.jsonl", "b.jsonl")
        except (StateError, SettingsError) as error:
            refusals += 1
            assert STATE.read_bytes() == damaged and "in use" not in str(error)
        else:
            assert_exact(history + records, BASKETS[:500], 200, 12)
    assert refusals > 10


def another_database():
    with closing(sqlite3.connect(STATE)) as db:
        db.execute("CREATE TABLE customers (name)")


@pytest.mark.parametrize("make", [another_database, lambda: STATE.write_text("tea,jam\n" * 100)])
def test_some_other_file_is_neither_used_nor_reset(make):
    make()
    before = STATE.read_bytes()
    with pytest.raises(StreammineError, match="not a state file"):
        StateFile(STATE)
    assert CliRunner().invoke(app, ["reset", "--state", "s.db", "--yes"]).exit_code == 2
    assert STATE.read_bytes() == before


@pytest.mark.parametrize(("answer", "deleted"), [("y\n", True), ("n\n", False), ("\n", False), ("", False)])
def test_reset_asks_first(reader, answer, deleted):
    reader.run(write("a.jsonl", BASKETS[:100]))
    result = CliRunner().invoke(app, ["reset", "--state", "s.db"], input=answer)
    assert (result.exit_code, bool(list(Path().glob("s.db*")))) == ((0, False) if deleted else (1, True))


def test_a_damaged_file_can_be_reset(reader):
    reader.run(write("a.jsonl", BASKETS[:100]))
    STATE.write_bytes(STATE.read_bytes()[:5000])
    assert CliRunner().invoke(app, ["reset", "--state", "s.db", "--yes"]).exit_code == 0
    assert reader.run("a.jsonl")[-1]["tick"] == 1


def test_an_exports_display_names_outlast_the_run_that_read_them(reader):
    Path("a.csv").write_text("order,sku,description\n" + "".join(f"{at},41,tea\n{at},42,jam\n" for at in range(20)))
    named = {(*each["antecedent_names"], *each["consequent_names"]) for each in reader.run("a.csv")[:-1]}
    assert named == {("tea", "jam"), ("jam", "tea")}
    *changes, _ = reader.run(write("b.jsonl", [["41", "42"], ["41"], ["43"]] * 9))
    assert {(*each["antecedent_names"], *each["consequent_names"]) for each in changes} == named
