"""What people see: the terminal, the log and the demo."""

import io
import json
import logging
import os
import pty
import re
import signal
import threading
from contextlib import suppress
from itertools import islice

import msgspec
import pytest
from rich.console import Console

from streammine import demo
from streammine.model import Added, Rejected, Removed, TickRecord, Updated
from streammine.output.logs import start_logging
from streammine.output.rejects import RejectLog
from streammine.output.terminal import Digest
from streammine.output.text import printable
from streammine.output.throttle import Throttle
from streammine.settings.commands import DemoSettings
from streammine.settings.service import LogSettings
from tests.runtime.program import until
from tests.stream.support import ListMiner


def rule(kind, left, support=0.1, lift=2.0, segment=None):
    return kind(segment, (left,), ("jam",), 1, 1, 1, 1, support, 0.5, lift, *[0.0] * 6)


def gone(left):
    return Removed(None, (left,), ("jam",))


def shown(digest, *ticks, segment=None):
    for number, changes in enumerate(ticks, 1):
        digest.add(changes, TickRecord(number, segment, 100, 100, 2, 7, 0, 0, 0))
    console = Console(file=io.StringIO(), width=100)
    console.print(digest.take())
    return [" ".join(line.split()) for line in console.file.getvalue().splitlines()]


def test_ticks_that_come_together_show_their_net_effect():
    digest = Digest()
    shown(digest, [rule(Added, "old"), rule(Added, "back"), rule(Added, "lost")])
    first = [rule(Added, "brief"), rule(Added, "new"), gone("back"), rule(Updated, "lost")]
    second = [
        gone("brief"),
        rule(Updated, "new", 0.2),
        rule(Added, "back"),
        gone("lost"),
        rule(Updated, "old", 0.3, 1.5),
    ]
    assert shown(digest, first, second) == [
        "ticks 1-2 7 rules from 100 baskets: 1 added, 2 updated, 1 removed",
        "support confidence lift",
        "+ new => jam 20.0% 50% 2.0",
        "~ back => jam 10.0% 50% 2.0",
        "~ old => jam 30.0%↑ 50% 1.5↓",
        "- lost => jam",
    ]


def test_a_large_tick_shows_its_best_rules_and_every_kind_of_change():
    lines = shown(Digest(), [*(rule(Added, f"i{lift}", lift=lift) for lift in range(500)), gone("tea")])
    assert len(lines) == 13
    assert lines[2].startswith("+ i499 => jam")
    assert lines[-2:] == ["- tea => jam", "and 491 more"]


def test_a_large_tick_spends_no_line_on_a_mirror_image():
    forwards = [rule(Added, f"i{lift}", lift=lift) for lift in range(20)]
    backwards = [msgspec.structs.replace(each, antecedent=("jam",), consequent=each.antecedent) for each in forwards]
    lines = shown(Digest(), forwards + backwards)
    assert [line.split()[1] for line in lines[2:-1]] == [f"i{lift}" for lift in range(19, 9, -1)]


@pytest.mark.parametrize(
    ("text", "safe"),
    [("crème 牛乳", "crème 牛乳"), ("a\x1b[2J\n", r"a\x1b[2J\n"), ("\x9b\u202e\udcff", r"\x9b\u202e\udcff")],
)
def test_printable(text, safe):
    assert printable(text) == safe


def test_a_log_message_is_one_line_in_either_format(capsys):
    for style in ("json", "text"):
        start_logging(LogSettings(log_format=style))
        logging.getLogger("streammine.test").warning("item %s", "a\nerror: \x1b[0m")
    as_json, as_text = capsys.readouterr().err.splitlines()
    assert as_text == r"warning: item a\nerror: \x1b[0m"
    assert json.loads(as_json).items() >= {"level": "warning", "message": "item a\nerror: \x1b[0m"}.items()


def test_a_flood_of_one_reason_hides_no_other_and_is_summed_up(caplog):
    now = 0
    rejects = RejectLog()
    rejects.throttle = Throttle(lambda: now)
    rejects.add([Rejected("bad_json", "why", "t[0]", offset, b"") for offset in range(1000)])
    rejects.add([Rejected("late", "why", "a.csv", 7, b"")])
    now = 60
    rejects.throttle.flush_if_due()
    assert caplog.messages[4:] == [
        "t[0] offset 4 rejected (bad_json): why",
        "a.csv line 7 rejected (late): why",
        "and 995 more rejected (bad_json)",
    ]


class Terminal:
    def __init__(self):
        self.master, self.slave = pty.openpty()
        self.text = ""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError), os.fdopen(self.master, newline="") as screen:
            for line in screen:
                self.text += line

    def shows(self, pattern):
        return until(lambda: re.search(pattern, re.sub(r"\x1b\[[\d;]*m", "", self.text)), pattern)


def test_a_terminal_gets_readable_changes_and_obeys_no_item(start):
    terminal = Terminal()
    program = start("run", "--min-count", 2, stdout=terminal.slave, stderr=terminal.slave, env={"TERM": "xterm"})
    os.close(terminal.slave)
    program.send('["[red]tea:smile:", "\\u001b]0;jam\\u0007"]\n' * 2)
    assert program.finish() == 0
    terminal.shows(re.escape(r"+ [red]tea:smile: => \x1b]0;jam\x07") + " +100.0%")
    assert "\x1b]" not in terminal.text


def test_the_demo_needs_no_setting_and_says_that_it_is_simulated(start):
    program = start("demo", "--listen", "127.0.0.1:0")
    program.wait_for_tick(tick=1)
    assert demo.LABEL in program.get("/api/status")[1]
    assert program.stop(signal.SIGINT) == 0
    assert "simulated" in program.log
    assert any(record.get("antecedent") == ["pasta"] for record in program.records)


@pytest.mark.usefixtures("compiled")
def test_within_half_a_minute_the_promotion_appears_moves_and_goes():
    ticks = list(
        ListMiner(DemoSettings()).add(list(islice(demo.sales(0), (demo.HEAD_START_SECONDS + 20) * demo.RATE)), 0)
    )
    story = [
        change
        for tick in ticks
        for change in tick.changes
        if (change.antecedent, change.consequent) == (("strawberries",), ("cream",))
    ]
    assert re.fullmatch("Added(Updated)+Removed", "".join(type(change).__name__ for change in story))
    assert "rising" in {change.trend for change in story[:-1]}
    assert max(tick.record.rules for tick in ticks) < 60


def test_the_shop_is_seeded_and_its_ids_differ_between_starts():
    first, later, other = (list(islice(demo.sales(start, seed), 50)) for start, seed in [(0, 1), (60, 1), (0, 2)])
    assert [sale.items for sale in first] == [sale.items for sale in later] != [sale.items for sale in other]
    assert len({sale.id for sale in first + later}) == 100
    assert {sale.segment for sale in first} == set(demo.STORES)
