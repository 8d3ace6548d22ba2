"""Forgets a group's window, so that its next run starts from the oldest input."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from streammine.errors import SettingsError, StreammineError
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Admin, ShardWriter, connect, scan
from streammine.transport.kafka.topics.output import RuleTopic
from streammine.transport.kafka.topics.setup import shard_count
from streammine.transport.kafka.topics.state import is_state_key
from streammine.transport.ports import Heartbeat


def reset_group(settings: KafkaSettings, confirm: Callable[[str], None]) -> str:
    """Delete the state, and return a report of what was done. `confirm` raises unless the user agrees."""
    with closing(connect(Admin, settings)) as admin, ExitStack() as writers:
        source = admin.find(str(settings.input_topic))
        output = admin.find(str(settings.output_topic))
        state = admin.find(settings.state_topic_name)
        _require_stopped(admin, settings.group_id)
        if state and not all(is_state_key(record.key) for record in scan(settings, state.partitions, last=100)):
            raise SettingsError(f"{state.name} holds records that are not streammine's state, so it is left alone")
        orphans = []
        if output:
            rules = RuleTopic(output, shard_count(settings, source))
            orphans = rules.read(scan(settings, output.partitions)).orphans

        losses = []
        if state:
            losses.append(f"the window of the group {settings.group_id}, with its topic {state.name}")
        if orphans:
            losses.append(f"{len(orphans):,} rules in {settings.output_topic} that no shard could keep")
        if not losses:
            return f"the group {settings.group_id} has no stored state"
        confirm(f"This deletes {' and '.join(losses)}.")

        _require_stopped(admin, settings.group_id)
        if orphans:
            writer = writers.enter_context(closing(ShardWriter(settings, 0, Heartbeat())))
            writer.take_over()
            writer.write(orphans)
        if state:
            admin.delete(state.name, settings.group_id)
        return f"deleted {' and '.join(losses)}"


def _require_stopped(admin: Admin, group: str) -> None:
    members = admin.member_count(group)
    if members:
        raise StreammineError(
            f"the group {group} has {members} running instance(s); stop them first "
            "(one that was killed counts until its session times out, by default in 10 s)"
        )
