"""A refused request's answer: a page for a browser, and JSON for a program."""

from functools import cache
from html import escape

import msgspec
from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException

from streammine.output.csp import inline_source
from streammine.web import PAGE_FOLDER

_HEADINGS = {401: "This page needs a password", 403: "This page is not available here", 404: "There is no such page"}
_PASSWORD = "Leave the user name blank, and give streammine's web token as the password. Whoever runs it has the token."
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading}</title><style>{style}</style>
<main class="empty"><h1>{heading}</h1><p>{advice}</p>{action}</main>
</html>"""
# A link would lose the part of the address after "#", which holds the reader's place and is never sent.
_RELOAD = 'document.querySelector("button").onclick = () => location.reload();'
_TRY_AGAIN = f'<p><button class="button">Try again</button></p><script>{_RELOAD}</script>'
_GO_HOME = '<p><a class="button" href="{home}">Go to the findings</a></p>'


def refuse(request: Request, refusal: HTTPException) -> Response:
    """The refusal in the form that the client asks for."""
    response = Response(status=refusal.code, headers=refusal.get_headers())
    if request.accept_mimetypes.best_match(["application/json", "text/html"]) != "text/html":
        response.mimetype = "application/json"
        response.data = msgspec.json.encode({"error": refusal.description})
        return response
    needs_password = refusal.code == 401
    reason = str(refusal.description)
    home = "../" * (request.path.count("/") - 1) or "./"  # relative, since a proxy may add a prefix
    response.mimetype = "text/html"
    response.data = _PAGE.format(
        heading=_HEADINGS.get(response.status_code, "That cannot be shown"),
        advice=escape(_PASSWORD if needs_password else f"{reason[0].upper()}{reason[1:]}."),
        style=_style(),
        action=_TRY_AGAIN if refusal.code in (401, 403) else _GO_HOME.format(home=home),
    )
    policy = f"default-src 'none'; style-src {inline_source(_style())}; script-src {inline_source(_RELOAD)}"
    response.headers["Content-Security-Policy"] = policy
    return response


@cache
def _style() -> str:
    """The page's theme. It goes inline, since a refused browser could not fetch it."""
    return (PAGE_FOLDER / "theme.css").read_text(encoding="utf-8")
