"""The stored form of a segment's signals, whose field names are not all those of the code."""

import msgspec

from streammine.signals.episodes import SignalState

STOP = {"op": "signal", "segment": "a", "kind": "stopped", "items": ["tea"], "count": 0, "expected": 20.5}
STOP |= {"since": 700, "end": 900, "tick": 9}
EPISODE = {"items": ["tea"], "kind": "stopped", "since": 700.0, "found_at": 900.0, "count": 0, "usual_rate": 0.04}
STORED = {
    "segment": "a",
    "episodes": [EPISODE | {"signal": STOP, "ending": "back", "until": 950.0}],
    "precedents": [[["tea"], -1, 1000.0, 2000.0]],
    "first_time": 10.0,
    "looked_until": 3000.0,
    "unsaid": [STOP],
    "stories": [{"signal": STOP, "over": None}],
}


def test_every_stored_field_is_read_and_written_back_the_same():
    data = msgspec.msgpack.encode(STORED)
    written = msgspec.msgpack.encode(msgspec.msgpack.decode(data, type=SignalState))
    assert msgspec.msgpack.decode(written) == msgspec.msgpack.decode(data)
