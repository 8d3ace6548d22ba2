"""Sorts the client's errors into those that waiting may cure and those that it cannot."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from streammine.errors import Interrupted, SettingsError, StreammineError
from streammine.transport.outage import Unavailable

_ADVICE = {
    errors.SaslAuthenticationFailedError: "check the user name, the password or token, and --sasl-mechanism",
    errors.UnsupportedSaslMechanismError: "choose another --sasl-mechanism",
    errors.IllegalSaslStateError: "check --security-protocol",
    errors.AuthorizationError: "grant this user access to the topics, the group and the transactional ids GROUP-*",
    errors.InconsistentGroupProtocolError: "another application uses this group, so choose another --group",
    errors.FencedInstanceIdError: "give each instance its own group_instance_id",
    errors.InvalidSessionTimeoutError: "set --kafka-option session_timeout_ms to a value that the broker allows",
    errors.MessageSizeTooLargeError: "raise the topic's max.message.bytes and --kafka-option max_request_size",
    errors.RecordListTooLargeError: "raise the topic's segment.bytes, or lower --kafka-option batch_size",
    errors.InvalidTransactionTimeoutError: "lower --kafka-option transaction_timeout_ms to what the broker allows",
    errors.InvalidTimestampError: "check this machine's clock against the broker's",
    errors.GroupMaxSizeReachedError: "run fewer instances, or raise the broker's group.max.size",
    errors.UnsupportedCompressionTypeError: "set --kafka-option compression_type=gzip, or none",
    errors.UnsupportedForMessageFormatError: "the broker must take transactions, and this compression_type",
    errors.UnsupportedVersionError: "the broker lacks a feature of Apache Kafka 3.6",
    errors.UnrecognizedBrokerVersion: "the broker lacks a feature of Apache Kafka 3.6",
    errors.KafkaConfigurationError: "check --kafka-option",
} | dict.fromkeys(
    [
        errors.InvalidConfigurationError,
        errors.InvalidGroupIdError,
        errors.InvalidRecordError,
        errors.InvalidRequestError,
        errors.InvalidRequiredAcksError,
        errors.InvalidTopicError,
        errors.PolicyViolationError,
        errors.SecurityDisabledError,
        errors.TopicDeletionDisabledError,
    ],
    "the broker's log or its administrator can say why it refuses this",
)


class Fenced(Unavailable):
    """Another writer has taken the shard, or the broker gave up on our transaction."""


@contextmanager
def client_errors() -> Iterator[None]:
    """Turn whatever the client raises into a refusal with advice, an outage, or the report of a bug."""
    try:
        yield
    except (StreammineError, Interrupted):
        raise
    except Exception as error:
        # After one failure, the producer raises a plain KafkaError with the first among its arguments.
        cause = next((inner for inner in error.args if isinstance(inner, errors.KafkaError)), error)
        text = str(cause) if isinstance(cause, errors.KafkaError) else repr(cause)
        advice = _advice(cause)
        if advice:
            raise SettingsError(f"cannot use Kafka ({text}); {advice}") from error
        if isinstance(cause, errors.ProducerFencedError | errors.InvalidProducerEpochError):
            raise Fenced("another writer has taken over, or the transaction timed out") from error
        if isinstance(cause, errors.KafkaError | OSError):
            raise Unavailable(text) from error
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise StreammineError(
            f"a fault in streammine or its Kafka client: {text} at {frame.filename}:{frame.lineno}; please report it"
        ) from error


def is_refusal(error: Exception) -> bool:
    """Return whether only a change of settings can help."""
    return isinstance(error, SettingsError) or _advice(error) is not None


def _advice(error: Exception) -> str | None:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):  # The client keeps only the text of a TLS error.
        return "check --ssl-cafile and the broker's host name"
    return next((advice for kind, advice in _ADVICE.items() if isinstance(error, kind)), None)
