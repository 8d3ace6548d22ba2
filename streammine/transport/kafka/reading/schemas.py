"""Makes, from an Avro or a Protobuf schema, a function that turns a record's body into JSON."""

import base64
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from streammine.errors import SettingsError
from streammine.formats.connect import DEBEZIUM_TYPES, LOGICAL_TYPES, convert_or_describe, is_debezium_schema
from streammine.transport.kafka.client import read_varint

ToJson = Callable[[bytes], bytes]

_MAIN_FILE = "the-record.proto"
_FILE_NAME = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*")
# Confluent's registry has these built in, so a schema imports them without a reference.
_CONFLUENT_FILES = {
    "confluent/type/decimal.proto": """syntax = "proto3"; package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }""",
    "confluent/meta.proto": """syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }""",
}


class BadFrame(ValueError):
    """This record cannot be decoded, though others may be."""


def avro_decoder(schema: str, imports: dict[str, str]) -> ToJson:
    if not find_spec("fastavro"):
        raise SettingsError("the input is Avro, which needs an extra: pip install 'streammine[avro]'")
    from fastavro import parse_schema, schemaless_reader

    named: dict[str, Any] = {}
    try:
        for text in [*imports.values(), schema]:
            parsed = parse_schema(_with_logical_types(msgspec.json.decode(text)), named)
    except Exception as error:
        raise BadFrame(f"is not valid Avro: {error!r}") from None
    # A record from Kafka Connect gets the envelope that it would have in JSON, which says that its types are settled.
    name = parsed.get("connect.name") if isinstance(parsed, dict) else None

    def decode(body: bytes) -> bytes:
        try:
            value = schemaless_reader(io.BytesIO(body), parsed)
            return msgspec.json.encode({"schema": {"name": name}, "payload": value} if name else value)
        except Exception as error:  # fastavro raises whatever a wrong byte leads it into.
            raise BadFrame(f"it does not fit its Avro schema: {error!r}") from None

    return decode


def _with_logical_types(node: Any, *, from_debezium: bool = False) -> Any:
    """Have fastavro decode the types that Kafka Connect marks only with a `connect.name`, such as Debezium's dates."""
    from fastavro.read import LOGICAL_READERS

    if isinstance(node, list):
        return [_with_logical_types(each, from_debezium=from_debezium) for each in node]
    if not isinstance(node, dict):
        return node
    name = node.get("connect.name")
    from_debezium = from_debezium or is_debezium_schema(name)
    node = {key: _with_logical_types(value, from_debezium=from_debezium) for key, value in node.items()}
    if name in LOGICAL_TYPES:
        types = DEBEZIUM_TYPES if from_debezium else LOGICAL_TYPES
        # Avro's own `timestamp-millis` would make an instant of the shop's clock.
        if "logicalType" not in node or types[name] is not LOGICAL_TYPES[name]:
            marker = f"debezium:{name}" if from_debezium else name
            node["logicalType"] = marker
            LOGICAL_READERS[f"{node['type']}-{marker}"] = partial(_read_logical, types[name])
    return node


def _read_logical(decode: Callable[[Any, Any], Any], value: Any, schema: dict[str, Any], _: Any) -> Any:
    return convert_or_describe(decode, value, schema.get("connect.parameters"))


def protobuf_decoder(schema: str, imports: dict[str, str]) -> ToJson:
    if not find_spec("grpc_tools"):
        raise SettingsError("the input is Protobuf, which needs an extra: pip install 'streammine[protobuf]'")
    from google.protobuf import descriptor_pool, json_format, message_factory

    pool = descriptor_pool.DescriptorPool()
    files = _compile(_CONFLUENT_FILES | imports | {_MAIN_FILE: schema})
    for file in files:
        pool.Add(file)

    def decode(body: bytes) -> bytes:
        try:
            # The body opens with the path to its type among the file's nested messages. An empty path means the first.
            steps, at = read_varint(body, 0)
            name, choices = files[-1].package, files[-1].message_type
            for _ in range(steps or 1):
                index, at = read_varint(body, at) if steps else (0, at)
                name, choices = f"{name}.{choices[index].name}", choices[index].nested_type
            message_class = message_factory.GetMessageClass(pool.FindMessageTypeByName(name.lstrip(".")))
            message = message_class.FromString(body[at:])
            # Protobuf leaves out a zero, and a quantity of 0 must not pass for a missing one.
            fields = json_format.MessageToDict(
                message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
            )
            return msgspec.json.encode(fields)
        except Exception as error:
            raise BadFrame(f"it does not fit its Protobuf schema: {error!r}") from None

    return decode


def _compile(sources: dict[str, str]) -> list[Any]:
    """Return the descriptors of the main file's imports, and then its own. A source is text, or a base64 descriptor."""
    from google.protobuf.descriptor_pb2 import FileDescriptorSet
    from google.protobuf.message import DecodeError
    from google.type import date_pb2

    compiled = FileDescriptorSet()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "sources")
        try:
            for name, text in sources.items():
                if not _FILE_NAME.fullmatch(name):
                    raise ValueError(f"it imports {name!r}")
                if ";" in text or "{" in text:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_text(text, encoding="utf-8")
                else:
                    file = compiled.file.add()
                    file.ParseFromString(base64.b64decode(text))
                    file.name = name
        except (ValueError, DecodeError, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            raise BadFrame(f"is not valid Protobuf: {error}") from None
        Path(temporary, "in").write_bytes(compiled.SerializeToString())
        includes = ["-Isources", f"-Igoogle/type={Path(date_pb2.__file__).parent}", "--descriptor_set_in=in"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *includes, "--include_imports", "-oout", _MAIN_FILE]
        done = subprocess.run(command, cwd=temporary, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise BadFrame(f"is not valid Protobuf: {done.stderr.strip()[-300:]}")
        return list(FileDescriptorSet.FromString(Path(temporary, "out").read_bytes()).file)
