"""The share of the processor that readers get, by a clock of our own. benchmarks/readers.py has the real one."""

import pytest

from streammine.web.server import pacing


class Machine:
    """One core, which the feed takes whenever no request does, if it has work."""

    def __init__(self):
        self.feed_has_work = True
        self.serving = self.feeding = self.idle = 0.0

    def monotonic(self):
        return 1_000 + self.process_time() + self.idle

    def process_time(self):
        return self.serving + self.feeding

    def thread_time(self):
        return self.serving

    def sleep(self, seconds):
        if self.feed_has_work:
            self.feeding += seconds
        else:
            self.idle += seconds

    def parts(self, number, seconds=0.002):
        for _ in range(number):
            self.serving += seconds
            yield b"part"


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr(pacing, "time", Machine())
    return pacing.time


@pytest.mark.parametrize("seconds", [0.001, 0.05, 2])
def test_requests_that_overlap_leave_a_busy_feed_most_of_the_time(machine, seconds):
    allowance, parts = pacing.Allowance(), round(10 / seconds)
    with allowance.step():
        assert list(allowance.paced(machine.parts(parts, seconds))) == [b"part"] * parts
    assert machine.feeding == pytest.approx(3 * machine.serving, rel=0.05)


def test_a_lone_client_never_waits_and_leaves_no_debt(machine):
    allowance = pacing.Allowance()
    list(allowance.paced(machine.parts(5_000)))
    with allowance.step():
        list(allowance.paced(machine.parts(20)))
    assert machine.feeding == 0


def test_beside_an_idle_feed_requests_get_nearly_all_the_time(machine):
    machine.feed_has_work, allowance = False, pacing.Allowance()
    with allowance.step():
        list(allowance.paced(machine.parts(5_000)))
    assert machine.idle < machine.serving / 5


def test_every_answer_and_each_part_of_a_download_is_a_step(client, monkeypatch):
    steps, step = [], pacing.Allowance.step
    monkeypatch.setattr(pacing.Allowance, "step", lambda self: steps.append(self) or step(self))
    for path in ("/metrics", "/api/recommend", "/api/nothing", "/api/rules.csv"):
        client.get(path)
    probe, offer, refusal, *download = steps
    assert offer is refusal and len({probe, offer, *download}) == 3
    assert len(download) > 2
