"""Who may use the model: a client with the token, if there is one, and never another site's page."""

import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.security import HTTPBearer

from sumtk.apps.serving.refusals import Refusal

BEARER = HTTPBearer(scheme_name="token", auto_error=False)
_ANOTHER_SITE = "Another site's page may not call this server. Call it from that site's own server."


async def require_access(request: Request, token: str | None) -> None:
    # A browser lets any site's page post to localhost, and says so in these headers. Other clients do not send them.
    site = request.headers.get("sec-fetch-site")
    if site in ("cross-site", "same-site"):
        raise Refusal(403, _ANOTHER_SITE)
    if token is not None:
        given = await BEARER(request)
        if given is None:
            raise Refusal(401, "This server needs its token, in the header Authorization: Bearer TOKEN.")
        if not secrets.compare_digest(given.credentials.strip().encode(), token.encode()):
            raise Refusal(401, "The token is wrong.")
    elif site is None and "origin" in request.headers:  # the first header goes only to https and to localhost
        _require_own_page(request)


def _require_own_page(request: Request) -> None:
    host = request.headers.get("host", "")
    if request.headers["origin"].partition("://")[2] != host:
        raise Refusal(403, _ANOTHER_SITE)
    # A site can point its own name at 127.0.0.1, which makes this server one of its pages.
    if _is_local(request.scope["server"][0]) and not _is_local(urlsplit(f"//{host}").hostname or ""):
        raise Refusal(403, "Open this page at localhost. Under another name, the server needs a token or https.")


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost"
