"""Schema Registry framing, as Confluent's own serializers write it, against a stand-in for the registry."""

import io
import json
from datetime import UTC, datetime

import fastavro
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, message_factory

from streammine.errors import SettingsError
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.reading.keys import SegmentKeyCheck
from streammine.transport.kafka.reading.registry import SchemaRegistry
from streammine.transport.kafka.reading.schemas import BadFrame, _compile, avro_decoder
from streammine.transport.outage import Unavailable
from tests.kafka import shop
from tests.kafka.servers import Registry, serving

TIME = {"type": "long", "logicalType": "timestamp-millis"}
STORE = {"type": "enum", "name": "Store", "symbols": ["north", "south"]}
FIELDS = [{"name": "ts", "type": TIME}, {"name": "items", "type": {"type": "array", "items": "string"}}]
SALE = {"type": "record", "name": "Sale", "fields": FIELDS}
VISIT = {"type": "record", "name": "Visit", "fields": [{"name": "store", "type": "Store"}]}
LINE = 'syntax = "proto3"; package shop; message Line { string sku = 1; int32 quantity = 2; }'
TILL = """syntax = "proto3"; package shop;
    import "shop/line.proto"; import "google/protobuf/timestamp.proto";
    message Heartbeat {}
    message Till { message Sale { google.protobuf.Timestamp ts = 1; repeated Line lines = 2; } }"""
ORDER = """syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
    import "google/type/money.proto";
    message Order { string sku = 1 [(confluent.field_meta) = { doc: "The code" }]; google.type.Money price = 2; }"""


@pytest.fixture
def server():
    registry = Registry()
    registry.add("sale", SALE)
    registry.add("json", {}, schemaType="JSON")
    registry.add("xml", "<sale/>", schemaType="XML")
    registry.add("visit", VISIT, references=[{"name": "Store", "subject": "store", "version": 1}])
    registry.add("store", STORE)
    with serving(registry) as address:
        registry.url = f"http://shop:p%40ss@{address}"
        yield registry


def registry_at(url, **settings):
    return SchemaRegistry(KafkaSettings(schema_registry=url, **settings))


def frame(schema_id, body):
    return b"\0" + schema_id.to_bytes(4) + body


def avro(basket):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, SALE, basket | {"ts": datetime.fromtimestamp(basket["ts"], UTC)})
    return frame(1, out.getvalue())


def protobuf_sale():
    pool = descriptor_pool.DescriptorPool()
    for file in _compile({"shop/line.proto": LINE, "the-record.proto": TILL}):
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Till.Sale"))


def test_every_framing_is_mined_and_an_outage_of_the_registry_rejects_nothing(pipeline, server):
    client = SchemaRegistryClient({"url": server.url.replace("shop:p%40ss@", ""), "basic.auth.user.info": "shop:p@ss"})
    by_topic, in_header = {"subject.name.strategy.type": "TOPIC"}, {"schema.id.serializer": header_schema_id_serializer}
    sale = protobuf_sale()

    def as_avro(basket):
        return basket | {"ts": datetime.fromtimestamp(basket["ts"], UTC)}

    def as_protobuf(basket):
        lines = [{"sku": sku, "quantity": 1} for sku in basket["items"]] + [{"sku": "voided", "quantity": 0}]
        return sale(ts={"seconds": basket["ts"]}, lines=lines)

    writers = [
        ("avro", as_avro, AvroSerializer(client, json.dumps(SALE), conf=by_topic)),
        ("avro", as_avro, AvroSerializer(client, json.dumps(SALE), conf=by_topic | in_header)),
        ("avro", avro, lambda framed, _: b"\1" + (1).to_bytes(16) + framed[5:]),
        ("protobuf", as_protobuf, ProtobufSerializer(sale, client, by_topic)),
        ("protobuf", as_protobuf, ProtobufSerializer(sale, client, by_topic | in_header)),
    ]
    pipeline.sold = shop.some(3_000, step=120)
    pipeline.bad = [frame(99, b"\2"), frame(2**31, b"\2"), frame(1, b"\2\x7f"), frame(2, b"{bad")]
    pipeline.create(pipeline.input)
    for value in pipeline.bad:
        pipeline.send(value)
    for number, basket in enumerate(pipeline.sold):
        subject, convert, serialize = writers[number % len(writers)]
        context = SerializationContext(subject, MessageField.VALUE, [])
        pipeline.producer.produce(pipeline.input, serialize(convert(basket), context), headers=context.headers)
    pipeline.flush()
    server.statuses["all"] = 503
    instance = pipeline.start("--schema-registry", server.url, "--window", "2d", "--slide", "1d")
    pipeline.until(lambda: "answered 503" in instance.log)
    assert not instance.is_ready()
    server.statuses.clear()
    pipeline.expect(days=2)
    pipeline.expect_each_bad_record_once()
    assert "p%40ss" not in instance.log


def test_each_schema_is_fetched_once_with_those_it_refers_to(server):
    registry = registry_at(server.url)
    for _ in range(2):
        assert registry.to_json(frame(4, b"\2")) == b'{"store":"south"}'
        with pytest.raises(BadFrame, match="schema 9 is not in the registry"):
            registry.to_json(frame(9, b"\2"))
        with pytest.raises(BadFrame, match="is XML"):
            registry.to_json(frame(3, b"\2"))
    assert len(server.asked) == 4


def test_protobuf_schemas_as_text_with_their_imports(server):
    server.add("line", LINE, schemaType="PROTOBUF")
    imports = [{"name": "shop/line.proto", "subject": "line", "version": 1}]
    till = server.add("till", TILL, schemaType="PROTOBUF", references=imports)
    order = server.add("order", ORDER, schemaType="PROTOBUF")
    registry = registry_at(server.url)
    body = protobuf_sale()(ts={"seconds": 86_400}, lines=[{"sku": "tea"}]).SerializeToString()
    expected = {"ts": "1970-01-02T00:00:00Z", "lines": [{"sku": "tea", "quantity": 0}]}
    assert json.loads(registry.to_json(frame(till, b"\4\2\0" + body))) == expected
    assert json.loads(registry.to_json(frame(order, b"\0\x0a\3jam"))) == {"sku": "jam"}
    for bad in (b"\4\x08\0" + body, b"\4\2\0" + body[:-1]):
        with pytest.raises(BadFrame, match="does not fit its Protobuf schema"):
            registry.to_json(frame(till, bad))


@pytest.mark.parametrize(("text", "name"), [("message {", "line.proto"), (LINE, "../line.proto")])
def test_a_protobuf_schema_that_cannot_be_compiled_rejects_its_records(server, text, name):
    references = [{"name": name, "subject": "store", "version": 1}]
    number = server.add("bad", text, schemaType="PROTOBUF", references=references)
    with pytest.raises(BadFrame, match="is not valid Protobuf"):
        registry_at(server.url).to_json(frame(number, b"\0"))


@pytest.mark.parametrize(
    ("statuses", "outcome"),
    [
        ({"/schemas/ids/1": 404}, BadFrame),
        ({"/schemas/ids/1": 403}, BadFrame),
        ({"/schemas/ids/1": 422}, BadFrame),
        ({"all": 503}, Unavailable),
        ({"all": 429}, Unavailable),
        ({"all": 401}, SettingsError),
        ({"all": 403}, SettingsError),
        ({"all": 404}, SettingsError),
        ({"all": 200}, SettingsError),
    ],
)
def test_the_fault_lies_with_the_record_or_an_outage_or_the_settings(server, statuses, outcome):
    server.statuses = statuses
    with pytest.raises(outcome) as raised:
        registry_at(server.url).to_json(frame(1, b"\2"))
    assert "p%40ss" not in str(raised.value)


def test_a_proxy_that_answers_for_a_registry_that_was_there_is_an_outage(server):
    registry = registry_at(server.url)
    registry.to_json(frame(2, b"{}"))
    server.statuses["all"] = 404
    with pytest.raises(Unavailable):
        registry.to_json(frame(1, b"\2"))


def test_a_registry_with_a_private_certificate_needs_its_authority(server, broker):
    with serving(server, broker.folder / "broker.pem") as address:
        url = f"https://shop:p%40ss@{address}"
        with pytest.raises(SettingsError, match=r"cannot trust the schema registry.*--ssl-cafile"):
            registry_at(url).to_json(frame(2, b"{}"))
        trusting = registry_at(url, ssl_cafile=broker.certificate, security_protocol="PLAINTEXT")
        assert trusting.to_json(frame(2, b"{}")) == b"{}"


@pytest.mark.parametrize(
    ("key", "segment"),
    [
        (b"north", "north"),
        ("cafe\u0301 ".encode(), "caf\u00e9"),
        (b"041", "041"),
        (b"north\0\0", "north"),
        (b"\xef\xbb\xbfnorth", "north"),
        (b'"north"', "north"),
        (b'{"store": 41}', "41"),
        (b'{"schema": {}, "payload": {"store": "north"}}', "north"),
        ((41).to_bytes(4), "41"),
        ((41).to_bytes(8), "41"),
        (frame(4, b"\2"), "south"),
    ],
)
def test_a_key_names_its_segment_whichever_serializer_wrote_it(server, key, segment):
    assert segment in SegmentKeyCheck(registry_at(server.url)).names(key)


def test_a_key_of_two_fields_does_not_name_a_segment():
    assert "north" not in SegmentKeyCheck(registry_at(None)).names(b'{"store": "north", "till": 3}')


@pytest.mark.parametrize(("name", "zone"), [("shop.public.orders.Value", ""), ("orders", "Z")])
def test_connects_timestamp_is_the_shops_clock_only_from_debezium(name, zone):
    time = TIME | {"connect.name": "org.apache.kafka.connect.data.Timestamp"}
    schema = {"type": "record", "name": "Row", "connect.name": name, "fields": [{"name": "ts", "type": ["null", time]}]}
    fastavro.schemaless_writer(body := io.BytesIO(), schema, {"ts": datetime(2024, 1, 31, 9, 12, tzinfo=UTC)})
    decoded = json.loads(avro_decoder(json.dumps(schema), {})(body.getvalue()))
    assert decoded["payload"] == {"ts": f"2024-01-31T09:12:00{zone}"}
