"""The addresses by which browsers know the dashboard. Behind a proxy, they are not the one that it listens on."""

import ipaddress
import os
from urllib.parse import SplitResult, urlsplit

from starlette.requests import HTTPConnection

from heedmap.core.errors import HeedmapError

_PORTS = {"http": 80, "https": 443}


def public_url() -> SplitResult | None:
    if not (given := os.environ.get("HEEDMAP_URL")):
        return None
    if not (url := _split(given.rstrip("/"))) or url.query or url.fragment or url.username:
        raise HeedmapError(f"{given} is no address for the dashboard.", "Give one like https://example.com/heedmap.")
    return url


def is_loopback(host: str) -> bool:
    """Of an address or a Host header."""
    name = host.strip("[]") if host.count(":") != 1 and "]:" not in host else host.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def is_reached_from_afar(request: HTTPConnection) -> bool:
    return not all(map(is_loopback, _hosts(request)))


def is_own_origin(request: HTTPConnection) -> bool:
    """Whether the page that sent it, if any, is the dashboard's. No other site's page can set the headers compared."""
    if "origin" not in request.headers:
        return True
    if not (origin := _split(request.headers["origin"])):
        return False
    wanted, public = _place(origin), public_url()
    hosts = list(filter(None, (_split(f"{origin.scheme}://{host}") for host in _hosts(request))))
    if wanted in map(_place, [*hosts, public] if public else hosts):
        return True
    # nginx's $host drops the port. If the operator and the proxy have not said which it was, it may be any.
    is_proxied = (request.scope.get("server") or ("", None))[1] not in _PORTS.values()
    may_be = not public and is_proxied and request.headers.get("x-forwarded-port", str(wanted[1])) == str(wanted[1])
    return may_be and any((host.hostname, host.port) == (wanted[0], None) for host in hosts[-1:])


def _hosts(request: HTTPConnection) -> list[str]:
    """The Host, and then what the first proxy says that it was."""
    forwarded = request.headers.get("x-forwarded-host", "").partition(",")[0].strip()
    return [request.headers.get("host", ""), *[forwarded] * bool(forwarded)]


def _split(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        return parts if parts.scheme in _PORTS and parts.hostname and parts.port != 0 else None
    except ValueError:
        return None


def _place(url: SplitResult) -> tuple[str | None, int]:
    return url.hostname, url.port or _PORTS[url.scheme]
