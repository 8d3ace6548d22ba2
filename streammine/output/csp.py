"""Content security policies, which the served pages and the report both carry."""

from base64 import b64encode
from hashlib import sha256


def inline_source(text: str) -> str:
    """The source expression that allows this inline script or style."""
    digest = b64encode(sha256(text.encode()).digest()).decode()
    return f"'sha256-{digest}'"
