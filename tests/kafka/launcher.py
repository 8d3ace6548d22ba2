"""Starts streammine for a test, and can kill or freeze it at one step of a commit.

Each instance is a process of its own, forked from one that has already loaded the miner. That saves seconds a start.
"""

import multiprocessing
import os
import signal
import sys

from streammine.cli import main
from streammine.transport.kafka.client import Producer, ShardWriter
from streammine.transport.kafka.transport import KafkaTransport

# Each step is the return of one call, in the order that a commit makes them.
STEPS = {
    "begun": "begin",
    "state-sent": "confirm",
    "rejects-sent": "confirm",
    "offsets-sent": "send_offsets",
    "commit-asked": "start_commit",
    "committed": "commit",
    "publishing": "begin",
    "changes-sent": "confirm",
    "publish-asked": "start_commit",
    "published": "commit",
}


SIGNAL_STEPS = {"signals-sent": "send_offsets", "signals-committed": "commit"}
"""These are taken in the first commit that has a signal."""


def halt_with_signals(step):
    commit = KafkaTransport.commit

    def armed(self, work):
        if any(tick.signals for tick in work.ticks):
            method = getattr(ShardWriter, SIGNAL_STEPS[step])
            setattr(ShardWriter, method.__name__, lambda *given: (method(*given), os.kill(os.getpid(), signal.SIGKILL)))
        commit(self, work)

    KafkaTransport.commit = armed


def halt_at(action, step):
    if step in SIGNAL_STEPS:
        halt_with_signals(step)
        return
    ahead = []
    halted = False

    def arm(commit):
        def armed(self, work):
            if not halted and work.entries and work.rejected and any(tick.changes for tick in work.ticks):
                ahead[:] = STEPS
            commit(self, work)

        return armed

    def count(method):
        def counted(*arguments):
            nonlocal halted
            result = method(*arguments)
            if ahead:
                assert STEPS[ahead[0]] == method.__name__, "the steps of a commit have changed"
                if ahead.pop(0) == step:
                    ahead.clear()
                    halted = True
                    print("freezing" if action == "freeze" else "dying", file=sys.stderr, flush=True)
                    os.kill(os.getpid(), signal.SIGSTOP if action == "freeze" else signal.SIGKILL)
            return result

        return counted

    KafkaTransport.commit = arm(KafkaTransport.commit)
    Producer.start_commit = count(Producer.start_commit)
    for name in ("begin", "confirm", "send_offsets", "commit"):
        setattr(ShardWriter, name, count(getattr(ShardWriter, name)))


def _run(arguments, log_path, halt):
    os.dup2(os.open(log_path, os.O_WRONLY), sys.stderr.fileno())
    if halt:
        halt_at(*halt)
    sys.argv[1:] = arguments
    main()


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, log_path, halt=None):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.kafka.preloaded"])
        log_path.touch()
        self._process = context.Process(target=_run, args=(arguments, log_path, halt), daemon=True)
        self._process.start()
        self.terminate, self.kill, self.wait = self._process.terminate, self._process.kill, self._process.join

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self._process.pid, number)
