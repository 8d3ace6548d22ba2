"""HTTP itself. A request passes `listener`, `connections`, `pacing`, `app` and `access`, to an answer or a refusal."""

from streammine.web.server.listener import serve

__all__ = ["serve"]
