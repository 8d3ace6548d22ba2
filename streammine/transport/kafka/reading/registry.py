"""Turns records in Schema Registry's framing into plain JSON.

A frame is a zero byte and a four-byte schema id, or a one and a sixteen-byte GUID, and then the body. Newer clients
may put that prefix in a header instead.
"""

import time
from typing import NamedTuple
from urllib.parse import quote
from uuid import UUID

import msgspec

from streammine.errors import SettingsError
from streammine.settings.kafka import KafkaSettings
from streammine.settings.urls import split_login
from streammine.transport.kafka.client import Incoming, request
from streammine.transport.kafka.reading.schemas import BadFrame, ToJson, avro_decoder, protobuf_decoder
from streammine.transport.outage import Unavailable

MAGIC = (b"\0", b"\1")
_ASK_AGAIN_SECONDS = 30.0
_MOST_SCHEMAS = 1_000


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[_Reference] | None = None


class _Unusable(NamedTuple):
    """Why a schema cannot be used, and until when that is believed without asking again."""

    reason: str
    until: float


def framed(record: Incoming, data: bytes | None, header: bytes) -> bytes | None:
    """Return the record's key or value, with the schema id in front if that came in the header of this name."""
    if data and header in record.packed_headers:
        return (record.header(header) or b"") + data
    return data


class SchemaRegistry:
    """Looks up each schema once. Without --schema-registry it can only take the frame off JSON."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        address = settings.schema_registry
        self._url, self._login = split_login(address.get_secret_value()) if address else ("", "")
        self._known: dict[int | UUID, ToJson | _Unusable] = {}
        self._has_answered = False

    def to_json(self, frame: bytes) -> bytes:
        """Decode a frame. Raises `BadFrame` if the record is at fault, and `Unavailable` if the registry is."""
        has_guid = frame[0] == 1
        start = 17 if has_guid else 5
        body = frame[start:]
        if not body:
            raise BadFrame("it starts like a Schema Registry frame, but ends too soon")
        schema_id = UUID(bytes=frame[1:start]) if has_guid else int.from_bytes(frame[1:start])
        if self._url:
            return self._decoder(schema_id)(body)
        if not body.lstrip().startswith((b"{", b"[", b'"')):
            raise BadFrame(f"it has the schema id {schema_id} and is not JSON, so it needs --schema-registry")
        return body

    def _decoder(self, schema_id: int | UUID) -> ToJson:
        known = self._known.get(schema_id)
        if known is None or (isinstance(known, _Unusable) and time.monotonic() >= known.until):
            if len(self._known) >= _MOST_SCHEMAS:
                self._known.clear()
            try:
                known = self._make_decoder(schema_id)
            except BadFrame as error:
                known = _Unusable(f"schema {schema_id} {error}", time.monotonic() + _ASK_AGAIN_SECONDS)
            self._known[schema_id] = known
        if isinstance(known, _Unusable):
            raise BadFrame(known.reason)
        return known

    def _make_decoder(self, schema_id: int | UUID) -> ToJson:
        if isinstance(schema_id, int) and schema_id >= 1 << 31:
            raise BadFrame("is not in the registry, whose ids are smaller")
        found = self._schema(f"/schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}")
        if found.schema_type == "JSON":
            return bytes
        if found.schema_type not in (None, "AVRO", "PROTOBUF"):
            raise BadFrame(f"is {found.schema_type}, and only Avro, Protobuf and JSON can be read")
        make = protobuf_decoder if found.schema_type == "PROTOBUF" else avro_decoder
        return make(found.schema, self._imports(found, set()))

    def _imports(self, found: _Schema, seen: set[str]) -> dict[str, str]:
        """Return the schemas that this one refers to, by name, each after those that it needs."""
        imports: dict[str, str] = {}
        for reference in found.references or ():
            if reference.name not in seen:
                seen.add(reference.name)
                # Records outlive their schemas, and a soft-deleted one is shown only when asked for.
                path = f"/subjects/{quote(reference.subject, safe='')}/versions/{reference.version}?deleted=true"
                schema = self._schema(path)
                imports |= self._imports(schema, seen) | {reference.name: schema.schema}
        return imports

    def _schema(self, path: str) -> _Schema:
        status, body = self._get(path)
        if status == 200:
            try:
                schema = msgspec.json.decode(body, type=_Schema)
            except ValueError:
                pass
            else:
                self._has_answered = True
                return schema
        # Only an answer about something else tells whether the fault lies with this schema or with the registry.
        elif status != 401 and ((status == 404 and b"4040" in body) or self._get("/schemas/types")[0] == 200):
            raise BadFrame("is not in the registry" if status == 404 else f"was refused by the registry ({status})")
        if status in {401, 403}:
            raise SettingsError("the schema registry refused the login in --schema-registry")
        if self._has_answered:  # The address is right, so a proxy is answering for a registry that is away.
            raise Unavailable(f"the schema registry gave no schema (status {status})")
        raise SettingsError(f"--schema-registry is not the address of a registry: it gave no schema (status {status})")

    def _get(self, path: str) -> tuple[int, bytes]:
        return request(self._settings, "the schema registry", self._url.rstrip("/") + path, self._login)
