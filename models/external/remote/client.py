"""Posting JSON to a user's server: within a time limit, again after a passing failure, and with the key kept secret."""

import json
import os
import re
import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit

from heedmap.core.errors import Cure, HeedmapError, first_line

ATTEMPTS = 5
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 120  # seconds
_PASSING = {408, 425, 429, 500, 502, 503, 504}
_MOST_BYTES = 50_000_000
_SECRET = re.compile(r"key|token|secret|password|auth|sig|^code$", re.IGNORECASE)
_PUT = "Put the key in an environment variable, and add the model with that variable's name"
_BY_VARIABLE = Cure(
    "Ask whoever runs this dashboard to add it with a key.", f"{_PUT} after --key-env.", f"{_PUT} as key_env."
)


class Refused(HeedmapError):
    """The server understood, and would not take this request."""


def check_url(url: str) -> None:
    """A URL is stored and shown, so it may hold no secret. The messages do not repeat it."""
    try:
        parts = urlsplit(url)
        valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise HeedmapError("The URL has no valid host or port.", "Give one such as http://localhost:8000/predict.")
    if "@" in parts.netloc or any(map(_SECRET.search, parse_qs(parts.query))):
        raise HeedmapError("The URL seems to hold a password or a key, and Heedmap never stores one.", _BY_VARIABLE)


def check_key_variable(name: str | None) -> None:
    """What is no variable's name may be the key itself, so it is not repeated."""
    if name is not None and name not in os.environ:
        raise HeedmapError("The key's setting names no environment variable that is set.", _BY_VARIABLE)


class Client:
    def __init__(self, url: str, key_env: str | None, timeout: float) -> None:
        import requests

        self.url, self.host = url, urlsplit(url).netloc
        self._key_env, self._timeout = key_env, timeout
        self._session = requests.Session()
        self._not_before = 0.0  # when one request is told to wait, all do

    def post(self, payload: Any) -> Any:
        for attempt in range(ATTEMPTS):
            time.sleep(max(self._not_before - time.monotonic(), 0))
            status, pause, body = self._send(payload, last=attempt >= 1)
            if status and status not in _PASSING:
                break
            if pause is not None and pause > LONGEST_PAUSE:
                raise HeedmapError(
                    f"{self._answered(status, body)} It asks for a wait of {pause:,.0f} s.",
                    "Try again then; the answers so far are kept.",
                )
            if attempt < ATTEMPTS - 1:
                wait = FIRST_PAUSE * 2**attempt if pause is None else pause
                self._not_before = max(self._not_before, time.monotonic() + wait)
        if not 200 <= status < 300:
            raise self._failure(status, body)
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            raise HeedmapError(f"{self.host} did not answer in JSON: {_start(body)}.", "Check the URL.") from None

    def _send(self, payload: Any, last: bool) -> tuple[int, float | None, str]:
        """The status, any Retry-After, and the body. The status is 0 where no answer came and one more try is due."""
        import requests
        import urllib3

        key, deadline, body = self._key(), time.monotonic() + self._timeout, bytearray()

        def sign(request: Any) -> Any:
            request.headers.update({"Authorization": f"Bearer {key}"} if key else {})
            return request

        try:
            # A redirect would take the text somewhere other than the pages say.
            with self._session.post(
                self.url, json=payload, auth=sign, timeout=self._timeout, allow_redirects=False, stream=True
            ) as response:
                while piece := response.raw.read1(65_536, decode_content=True):
                    body += piece
                    if time.monotonic() > deadline:
                        raise requests.Timeout
                    if len(body) > _MOST_BYTES:
                        raise HeedmapError(f"{self.host} answered with over 50 MB.", "Check the URL.")
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if not last:
                return 0, None, ""
            if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
                cure = "If it is only slow, add it again with a higher timeout or a lower batch."
                raise HeedmapError(f"{self.host} gave no answer in {self._timeout:g} s.", cure) from None
            raise HeedmapError(
                f"{self.host} cannot be reached ({first_line(_root(error))}).", "Check that its server is running."
            ) from None
        pause = None
        with suppress(urllib3.exceptions.InvalidHeader, KeyError):
            pause = urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
        text = body.decode(errors="replace")
        # Some servers quote a key that they refuse.
        return response.status_code, pause, text.replace(key, "[the key]") if key else text

    def _key(self) -> str:
        key = os.environ.get(self._key_env, "").strip() if self._key_env else ""
        if self._key_env and not re.fullmatch(r"[!-~]+", key):
            raise HeedmapError(
                f"The environment variable {self._key_env} does not hold the key for {self.host}.",
                "Set it where Heedmap runs, and start Heedmap again.",
            )
        return key

    def _answered(self, status: int, body: str) -> str:
        said: Any = body
        with suppress(ValueError, RecursionError):
            said = json.loads(body)
        while isinstance(said, dict) and (keys := [each for each in ("error", "message", "detail") if said.get(each)]):
            said = said[keys[0]]
        return f"{self.host} answered {status}{f': {_start(str(said))}' * bool(str(said).strip())}."

    def _failure(self, status: int, body: str) -> HeedmapError:
        cause = self._answered(status, body)
        if status in (401, 403):
            return HeedmapError(cause, f"Check the key in {self._key_env}." if self._key_env else _BY_VARIABLE)
        if status == 429:
            return HeedmapError(cause, "That is its rate limit. Try again later; the answers so far are kept.")
        if status == 413:
            return HeedmapError(cause, "Add it again with a lower batch.")
        if 300 <= status < 400 or status in (404, 405):
            return HeedmapError(cause, "Check the URL. Heedmap follows no redirect.")
        if status >= 500:
            return Refused(cause, "See the server's log, and try again; the answers so far are kept.")
        return Refused(cause, "Check that the server takes this request.")


def _start(text: str) -> str:
    return " ".join(text[:1_000].split())[:200].rstrip(".")


def _root(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
