"""`streammine run` on files and pipes, as a process."""

import base64
import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.runtime.program import ROOT, as_lines, assert_exact, random_baskets

SMALL = ("--window", 200, "--slide", 50, "--min-count", 12)


def test_a_file_is_an_exact_replay_whether_named_or_redirected(start):
    baskets = random_baskets(2030)
    Path("a.jsonl").write_text(as_lines(baskets[:1000]))
    Path("b.jsonl").write_text(as_lines(baskets[1000:]))
    Path("all.jsonl").write_text(as_lines(baskets))
    with Path("all.jsonl").open() as file:
        redirected = start("run", *SMALL, "--interval", "1ms", stdin=file)
    named = start("run", *SMALL, "a.jsonl", "b.jsonl")
    assert (named.wait(), redirected.wait()) == (0, 0)
    assert named.lines == redirected.lines
    assert [tick["seen"] for tick in named.ticks] == [*range(50, 2001, 50), 2030]
    assert_exact(named.records, baskets, 200, 12)
    assert "Read 2,030 baskets" in named.log


def test_a_slow_pipe_ticks_within_the_interval_and_not_again(start):
    program = start("run", "--min-count", 2, "--interval", "200ms", "--listen", "127.0.0.1:0")
    program.send("tea,jam\ntea,jam\noil\n")
    assert program.wait_for_tick(seen=3)["rules"] == 2
    assert (program.get("/healthz")[0], program.get("/readyz")[0]) == (200, 200)
    program.send("oil\n")
    program.wait_for_tick(seen=4)
    assert program.finish() == 0
    assert len(program.ticks) == 2


def test_a_named_pipe_is_live_and_can_follow_a_file(start):
    Path("history.jsonl").write_text(as_lines([["tea", "jam"]] * 2))
    os.mkfifo("feed")
    program = start("run", "history.jsonl", "feed", "--min-count", 2, "--interval", "50ms")
    program.wait_for_tick(seen=2)
    with Path("feed").open("w") as feed:
        print('["oil"]', file=feed, flush=True)
        program.wait_for_tick(seen=3)
    assert program.wait() == 0


def test_bad_records_are_counted_logged_and_kept(start):
    options = "--min-count", 2, "--interval", "50ms", "--listen", "127.0.0.1:0", "--log-format", "json"
    program = start("run", *options, "--rejects", "bad.jsonl")
    program.process.stdin.write(b'["tea","jam"]\n["\xff"]\n' + b"{oops\x1b[2J\n" * 40 + b'[]\n["tea","jam"]\n')
    program.process.stdin.flush()
    program.wait_for_tick(seen=2)
    metrics = program.wait_until(lambda: (found := program.metrics())["rules"] and found)
    expected = {
        "baskets_total": 2,
        "empty_baskets_total": 1,
        "rejected_total:bad_json": 40,
        "rejected_total:bad_encoding": 1,
        "rejected_total:late": 0,
        "window_baskets": 2,
        "rules": 2,
        "closed_itemsets": 1,
        "changes_total:added": 2,
        "owned_shards": 1,
        "ready": 1,
        "healthy": 1,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["tick_duration_seconds_count"] == metrics["ticks_total"] == len(program.ticks)
    assert program.finish() == 0

    kept = [json.loads(line) for line in Path("bad.jsonl").read_text().splitlines()]
    assert [record["number"] for record in kept] == list(range(2, 43))
    assert base64.b64decode(kept[0]["record_base64"]) == b'["\xff"]'
    assert kept[1]["record"] == "{oops\x1b[2J"
    messages = [json.loads(line)["message"] for line in program.log.splitlines()]
    assert [message.split()[2] for message in messages if message.startswith("stdin line")] == list("234567")
    assert "rejected 41 records in all" in messages[-1]


def test_the_metrics_follow_the_naming_guide_and_are_all_in_the_manual(start):
    program = start("run", "--listen", "127.0.0.1:0")
    text = program.get("/metrics")[1]
    names = {line.split()[2] for line in text.splitlines() if line.startswith("# TYPE streammine_")}
    manual = (ROOT / "docs" / "running.md").read_text()
    assert len(names) > 20
    assert [name for name in names if f"`{name.removeprefix('streammine_')}`" not in manual] == []
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)


def test_input_that_is_all_wrong_ends_the_run(start):
    Path("in.jsonl").write_text("{oops\n" * 3)
    program = start("run", "in.jsonl")
    assert program.wait() == 1
    assert "no record could be read. Line 1" in program.log
    assert not program.lines


def test_a_disk_that_fills_up_leaves_no_torn_line_to_append_to(start):
    Path("a.jsonl").write_text(as_lines(random_baskets(600)))
    with Path("changes.jsonl").open("a") as changes:
        room = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))}
        assert start("run", *SMALL, "a.jsonl", stdout=changes, **room).wait() == 1
        assert 4000 < Path("changes.jsonl").stat().st_size < 5000
        assert start("run", *SMALL, "a.jsonl", stdout=changes).wait() == 0
    assert [json.loads(line) for line in Path("changes.jsonl").read_text().splitlines()][-1]["seen"] == 600


def test_a_full_disk_under_stdout_is_an_error(start):
    with Path("/dev/full").open("w") as full:
        program = start("run", stdout=full)
    program.send("tea,jam\n")
    assert program.finish() == 1
    assert "cannot write the output: No space left on device" in program.log
