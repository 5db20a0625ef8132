"""Who may reach the dashboard. It stands before every route, so a deep link or a download cannot go round it."""

import hashlib
import hmac
import ipaddress
import os
import secrets
from urllib.parse import parse_qs, urlencode

import streamlit as st
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from heedmap.core.errors import HeedmapError
from heedmap.workspace.policy import policy

SHORTEST_TOKEN = 16
_LONGEST_FORM = 2_000  # bytes
_FORM = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>Heedmap</title><body style="font: 1rem sans-serif; max-width: 30rem; margin: 20vh auto; padding: 1rem">
<h1>Heedmap</h1><p>{} Whoever started this dashboard has it.</p>
<form method="post"><label>Access token <input name="token" type="password" autofocus></label>
<button>Open</button></form>"""


def is_loopback(host: str) -> bool:
    """Of an address or a Host header."""
    name = host.strip("[]") if host.count(":") != 1 and "]:" not in host else host.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def access_token(host: str) -> str | None:
    """The operator's; or a new one, wherever other machines could connect without a login."""
    if not os.environ.get("HEEDMAP_TOKEN") and not is_loopback(host) and not policy().login:
        os.environ["HEEDMAP_TOKEN"] = secrets.token_urlsafe(24)
    token = os.environ.get("HEEDMAP_TOKEN") or None
    if token and len(token) < SHORTEST_TOKEN:
        raise HeedmapError(
            "HEEDMAP_TOKEN is too easy to guess.", f"Give at least {SHORTEST_TOKEN} characters, or unset it."
        )
    return token


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else await self._refusal(scope, receive)
        if refusal is None:
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await refusal(scope, receive, send)

    async def _refusal(self, scope: Scope, receive: Receive) -> Response | None:
        request, token = HTTPConnection(scope), access_token(st.get_option("server.address") or "")
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # With no secret to ask for, a name that an attacker has pointed at this machine must not be served.
        if not token and not policy().login and not is_loopback(host):
            return PlainTextResponse("This dashboard answers only to localhost.", 403)
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if not token or scope["path"] == "/_stcore/health":
            return None
        # Cookies ignore the port, so each token has a cookie of its own. It holds a proof, not the token.
        name, proof = (hmac.new(token.encode(), use, hashlib.sha256).hexdigest() for use in (b"name", b"proof"))
        name, offered = f"heedmap-{name[:8]}", request.query_params.get("token")
        if offered is None and (
            _equal(request.cookies.get(name, ""), proof)
            or _equal(request.headers.get("authorization", ""), f"Bearer {token}")
        ):
            return None
        if scope.get("method") == "POST" and int(request.headers.get("content-length", _LONGEST_FORM)) < _LONGEST_FORM:
            offered = parse_qs((await Request(scope, receive).body()).decode(errors="replace")).get("token", [""])[0]
        if offered is None or not _equal(offered.strip(), token):
            return HTMLResponse(
                _FORM.format("It needs its access token." if offered is None else "That is not its access token."), 401
            )
        rest = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        path = "/" + scope["path"].lstrip("/\\")  # two slashes would lead to another site
        welcome = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
        welcome.set_cookie(name, proof, httponly=True, samesite="lax", secure=scope["scheme"] == "https")
        return welcome


def _equal(offered: str, wanted: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), wanted.encode(errors="replace"))
