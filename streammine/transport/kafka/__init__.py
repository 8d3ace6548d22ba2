"""Kafka at either end of a run, or at both. From topic to topic, a basket goes through:

    reading/reader        fetches the records of the shards that are ours
    reading/shard_input   decodes them to baskets
    reading/ordering      interleaves those across partitions
    transport             hands them to the daemon, and commits what the miner makes of them
    topics/owners         sees that no other shard has those segments
    topics/state, output  turn the window and the rule changes into records
    client/producer       writes those in transactions

`sink` is the output alone, for baskets from a file or a pipe. `commands` holds `check`, `reset` and `feed`.
"""

from streammine.transport.kafka.reading.reader import open_source
from streammine.transport.kafka.sink import KafkaSink
from streammine.transport.kafka.transport import KafkaTransport
from streammine.transport.kafka.warmup import warm_up

__all__ = ["KafkaSink", "KafkaTransport", "open_source", "warm_up"]
