"""Turns settings into kafka-python's configuration."""

import difflib
import ssl
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from streammine.errors import SettingsError
from streammine.settings.kafka import ConnectionSettings
from streammine.settings.values import flag
from streammine.transport.kafka.client.https import tls_context
from streammine.transport.kafka.client.login import login_config

_KNOWN: dict[str, Any] = KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG

# Where ours differ from the client's. --kafka-option overrides these.
_DEFAULTS = {
    "client_id": "streammine",
    "metrics_enabled": False,
    "bootstrap_timeout_ms": 10_000,
    "reconnect_backoff_max_ms": 1_000,
    "retry_backoff_ms": 20,
    "fetch_max_wait_ms": 200,
    "session_timeout_ms": 10_000,
    "max_poll_interval_ms": 60_000,
    "transaction_timeout_ms": 30_000,
    "max_block_ms": 20_000,  # Longer than a cluster takes to drop a silent broker.
    "compression_type": "lz4",
    "batch_size": 900_000,
    "linger_ms": 5,
}

# What the guarantees rest on.
_FIXED = {
    "acks": -1,
    "allow_auto_create_topics": False,
    "auto_offset_reset": "none",
    "enable_auto_commit": False,
    "enable_idempotence": True,
    "isolation_level": "read_committed",
}
_SET_BY_US = {*_FIXED, "transactional_id", "ssl_context", "api_version", "sasl_oauth_token_provider"}
_HAS_FLAG = {"group_id": "group", "sasl_plain_username": "sasl_username", "sasl_plain_password": "sasl_password_file"}


def client_config(settings: ConnectionSettings) -> dict[str, Any]:
    """Return the configuration of any client. Files are read afresh, so a renewed secret needs no restart."""
    options = {name: _parse_option(name, text.get_secret_value()) for name, text in settings.kafka_option.items()}
    if ".servicebus." in str(settings.bootstrap_servers):  # Azure Event Hubs does not take lz4.
        options.setdefault("compression_type", None)
    config: dict[str, Any] = _DEFAULTS | options | _FIXED
    config.setdefault("heartbeat_interval_ms", min(1_000, config["session_timeout_ms"] // 4))
    config |= {"bootstrap_servers": str(settings.bootstrap_servers).split(","), "security_protocol": settings.protocol}
    if settings.protocol.endswith("SSL"):
        config["ssl_context"] = _broker_tls(settings, options)
    if settings.protocol.startswith("SASL"):
        config |= login_config(settings)
    return config


def _parse_option(name: str, text: str) -> bool | int | str | None:
    """Give the value the type of the client's default. No message repeats the value, which may be a secret."""
    if name not in _KNOWN:
        hint = "".join(f"; did you mean {match}?" for match in difflib.get_close_matches(name, _KNOWN, n=1))
        raise SettingsError(f"--kafka-option: kafka-python has no setting named {name}{hint}")
    if name in _HAS_FLAG or name in ConnectionSettings.model_fields:
        raise SettingsError(f"--kafka-option: use {flag(_HAS_FLAG.get(name, name))} in place of {name}")
    default = _KNOWN[name]
    if name in _SET_BY_US or name.endswith("serializer") or not isinstance(default, str | float | int | None):
        raise SettingsError(f"--kafka-option: {name} cannot be changed")
    if isinstance(default, bool):
        if text.lower() not in {"true", "false"}:
            raise SettingsError(f"--kafka-option: {name} must be true or false")
        return text.lower() == "true"
    if isinstance(default, int | float) or name.endswith("_bytes"):
        if not text.isdecimal():
            raise SettingsError(f"--kafka-option: {name} must be a whole number")
        return int(text)
    if name == "compression_type":
        if text not in {"none", "gzip", "snappy", "lz4", "zstd"}:
            raise SettingsError(f"--kafka-option: {name} must be none, gzip, snappy, lz4 or zstd")
        return None if text == "none" else text
    return text


def _broker_tls(settings: ConnectionSettings, options: dict[str, Any]) -> ssl.SSLContext:
    """Apply the client's TLS options ourselves, since it fails on `ssl_crlfile`."""
    context = tls_context(settings)
    context.check_hostname = options.get("ssl_check_hostname", True)
    try:
        if "ssl_crlfile" in options:
            loading = "ssl_crlfile"
            context.load_verify_locations(options[loading])
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
        if "ssl_ciphers" in options:
            loading = "ssl_ciphers"
            context.set_ciphers(options[loading])
    except OSError as error:
        raise SettingsError(f"cannot load {loading}: {error.strerror or error}") from None
    return context
