"""HTTP itself. A request passes `listener`, `connections`, `app` and `access`, and ends in an answer or a refusal."""

from streammine.web.server.listener import serve

__all__ = ["serve"]
