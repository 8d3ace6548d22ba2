"""Sends each request to what answers it."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client.exposition import choose_encoder
from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from streammine.web import PAGE_FOLDER
from streammine.web.endpoints.routes import Api
from streammine.web.latest_ticks import LatestTicks
from streammine.web.server.access import Access
from streammine.web.server.pacing import paced
from streammine.web.server.refusals import refuse
from streammine.web.status import Status

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class App:
    """The WSGI application."""

    def __init__(self, access: Access, status: Status, latest: LatestTicks) -> None:
        self._access = access
        self._status = status
        self._api = Api(status, latest)
        self._page_files = {file.name: file for file in PAGE_FOLDER.iterdir() if file.suffix in _MEDIA_TYPES}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        try:
            response = self._answer(request)
        except HTTPException as refusal:
            response = refuse(request, refusal)
        if response.is_streamed:
            response.response = paced(response.iter_encoded())
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response(environ, start_response)

    def _answer(self, request: Request) -> Response:
        if request.method not in ("GET", "HEAD"):
            raise MethodNotAllowed(["GET", "HEAD"], "only GET and HEAD are served")
        match request.path:
            case "/metrics":
                encode, content_type = choose_encoder(request.headers.get("Accept", ""))
                return Response(encode(self._status.registry), content_type=content_type)
            case "/healthz":
                return Response("ok\n") if self._status.daemon_state().healthy else Response("stalled\n", 503)
            case "/readyz":
                return Response("ready\n") if self._status.daemon_state().ready else Response("not ready\n", 503)
        self._access.check(request)
        if request.path.startswith("/api/"):
            return self._api.answer(request)
        name = request.path.removeprefix("/") or "index.html"
        file = self._page_files.get(name)
        if not file:
            raise NotFound(f"nothing is served at {request.path}")
        return Response(file.read_bytes(), mimetype=_MEDIA_TYPES[file.suffix])
