"""The share of the processor that readers get, by a clock of our own. benchmarks/readers.py has the real one."""

import hashlib
import sys
import threading

import pytest

from streammine.web.server import pacing
from tests.runtime.program import until


class Machine:
    """One core, of which the feed takes a share whenever no request runs."""

    def __init__(self):
        self.feed_share = 1.0
        self.serving = self.feeding = self.idle = 0.0

    def process_time(self):
        return 1_000 + self.serving + self.feeding

    def thread_time(self):
        return self.serving

    def sleep(self, seconds):
        self.feeding += self.feed_share * seconds
        self.idle += (1 - self.feed_share) * seconds

    def parts(self, number, seconds=0.002):
        for _ in range(number):
            self.serving += seconds
            yield b"part"


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr(pacing, "time", Machine())
    monkeypatch.setattr(pacing, "_waits_for_a_core", lambda: False)
    return pacing.time


def download(allowance, body, others):
    for _ in range(others):
        allowance.begin_step()
    with allowance.request():
        return list(pacing.paced(body))


@pytest.mark.parametrize("seconds", [0.001, 0.05, 2])
def test_requests_that_overlap_leave_a_busy_feed_most_of_the_time(machine, seconds):
    allowance, parts = pacing.Allowance(), round(10 / seconds)
    assert download(allowance, machine.parts(parts, seconds), others=1) == [b"part"] * parts
    assert machine.feeding == pytest.approx(3 * machine.serving, rel=0.05)


def test_a_lone_client_never_waits_and_leaves_no_debt(machine):
    allowance = pacing.Allowance()
    download(allowance, machine.parts(5_000), others=0)
    download(allowance, machine.parts(20), others=1)
    assert machine.feeding == 0


def test_beside_an_idle_feed_requests_get_nearly_all_the_time(machine):
    machine.feed_share = 0
    allowance = pacing.Allowance()
    download(allowance, machine.parts(5_000), others=1)
    assert machine.idle < machine.serving / 5


def test_a_feed_that_other_programs_keep_from_a_core_does_not_pass_for_idle(machine, monkeypatch):
    machine.feed_share = 0.05
    allowance = pacing.Allowance()
    monkeypatch.setattr(pacing, "_waits_for_a_core", lambda: True)
    download(allowance, machine.parts(5_000), others=1)
    assert machine.feeding == pytest.approx(3 * machine.serving, rel=0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_a_thread_that_has_work_is_seen():
    done = threading.Event()

    def work():
        while not done.is_set():
            hashlib.pbkdf2_hmac("sha256", b"", b"", 50_000)

    threading.Thread(target=work).start()
    try:
        until(pacing._waits_for_a_core)
    finally:
        done.set()
    until(lambda: not pacing._waits_for_a_core())


def test_every_answer_and_each_part_of_a_download_is_a_step(client, monkeypatch):
    steps, step = [], pacing.Allowance.begin_step
    monkeypatch.setattr(pacing.Allowance, "begin_step", lambda self: steps.append(self) or step(self))
    for path in ("/metrics", "/api/recommend", "/api/nothing", "/api/rules.csv"):
        client.get(path)
    probe, offer, refusal, *parts = steps
    assert offer is refusal and len({probe, offer, *parts}) == 3
    assert len(parts) > 1
