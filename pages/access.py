"""What the operator lets a browser do. It is read from the environment, so `streamlit run app.py` obeys it too."""

import ipaddress
import os
import re
from dataclasses import dataclass, fields
from pathlib import Path

import streamlit as st

from heedmap.core.errors import HeedmapError
from heedmap.core.model.settings import Settings, kinds_of

_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?")  # a keyword, a dataset, or an id on the Hub


@dataclass(frozen=True)
class Policy:
    read_only: bool
    login: bool  # Streamlit's OIDC login stands in for the access token
    folder: Path | None
    ray: str | None


def policy() -> Policy:
    def is_on(name: str) -> bool:
        return os.environ.get(name, "").lower() not in ("", "0", "false", "no")

    folder = os.environ.get("HEEDMAP_ALLOW_FOLDER")
    allowed = Path(folder).expanduser().resolve() if folder else None
    return Policy(is_on("HEEDMAP_READ_ONLY"), is_on("HEEDMAP_LOGIN"), allowed, os.environ.get("HEEDMAP_RAY") or None)


def is_loopback(host: str) -> bool:
    """Of an address or a Host header."""
    name = host.strip("[]") if host.count(":") != 1 and "]:" not in host else host.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def is_operator() -> bool:
    """With neither a token nor a login, only this machine's browsers get in."""
    return not policy().login and not os.environ.get("HEEDMAP_TOKEN")


def may_change(what: str) -> bool:
    """If not, says so where the control would be."""
    if read_only := policy().read_only:
        st.info(f"{what} is switched off, because this dashboard is read-only.")
    return not read_only


def check_source(value: str) -> None:
    """Refuses what a model or a reader would take for a path, unless it lies in the allowed folder."""
    if _NAME.fullmatch(value) and not os.path.lexists(value):
        return
    folder = policy().folder
    if not (folder and "\0" not in value and Path(os.path.realpath(os.path.expanduser(value))).is_relative_to(folder)):  # noqa: PTH111 - Path's raises on an unknown user
        cure = f"Give a path inside {folder}." if folder else "Start Heedmap with --allow-folder FOLDER to allow one."
        raise HeedmapError(f"{value} is a path on the server, which a browser may not name.", cure)


def check_settings(settings: Settings) -> None:
    for spec in fields(settings):
        if str in kinds_of(spec) and (value := getattr(settings, spec.name)) not in (None, spec.default):
            check_source(value)


def logged_in() -> bool:
    """If not, offers the login."""
    if not policy().login or st.user.get("is_logged_in"):
        return True
    st.info("This dashboard needs a login.")
    st.button("Log in", type="primary", on_click=st.login)
    return False
