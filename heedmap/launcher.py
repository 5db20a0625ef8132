"""Starting the dashboard's server."""

import ipaddress
import os
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from heedmap.core.devices import choose_device
from heedmap.core.errors import HeedmapError, first_line
from heedmap.pages import navigation

CONFIG = Path(navigation.__file__).with_name("streamlit.toml")


def server_config(host: str, port: int | None) -> dict[str, Any]:
    config = dict(_flattened(tomllib.loads(CONFIG.read_text())))
    config |= {"server.address": host, "server.headless": True, "logger.hideWelcomeMessage": True}
    # Elsewhere than on loopback, the names that people will use for this machine are not known.
    config["server.allowedHosts"] = [*config["server.allowedHosts"], host] if is_loopback(host) else []
    return config if port is None else config | {"server.port": port}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def launch(host: str, port: int | None, *, open_browser: bool) -> None:
    """Serve until interrupted."""
    _check_address(host, port or 0)
    if not is_loopback(host):
        print(f"Warning: there is no login. Anyone who can reach {host} can use this dashboard.", file=sys.stderr)

    @asynccontextmanager
    async def started(app: st.App) -> AsyncIterator[None]:
        shown = {"0.0.0.0": "localhost", "::": "localhost"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{shown}:{st.get_option('server.port')}"
        print(f"Heedmap is at {url}  (Ctrl+C stops it)", file=sys.stderr, flush=True)
        # With no display, Python would start a text browser in this very terminal.
        if open_browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ)):
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        # The first page needs torch, whose import can run while the browser loads.
        threading.Thread(target=partial(choose_device, "auto", can_use_gpu=True), daemon=True).start()
        yield

    st.App(navigation.main, lifespan=started).run(config=server_config(host, port))


def _check_address(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, UnicodeError) as error:
        raise HeedmapError(f"Cannot listen on {host}: {first_line(error)}. Try another --port or --host.") from error


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
