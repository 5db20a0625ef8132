"""The one exception that a user's mistake raises."""

import difflib
from collections.abc import Iterable

_NAMES_LISTED = 30


class HeedmapError(Exception):
    """A mistake the user can mend. The message is one line: the cause, then the cure."""


def unknown_name(kind: str, name: object, valid: Iterable[object]) -> HeedmapError:
    """The error for a failed look-up, with the nearest name and the valid ones."""
    names = [str(each) for each in valid]
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return HeedmapError(f"Unknown {kind} {name!r}.{hint} Choose from: {listing(names)}.")


def listing(names: list[str]) -> str:
    """Names for a message, kept to one line of bearable length."""
    shown = ", ".join(" ".join(name.split())[:60] for name in names[:_NAMES_LISTED])
    more = len(names) - _NAMES_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def first_line(error: BaseException) -> str:
    """A library's own account of a failure, fit to quote inside a message."""
    lines = (getattr(error, "strerror", None) or str(error)).strip().splitlines()
    return lines[0].rstrip(".")[:200] if lines else type(error).__name__
