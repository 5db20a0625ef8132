"""Which column of a table is which."""

from collections.abc import Sequence
from dataclasses import dataclass

from heedmap.core.errors import HeedmapError, listing

# A role's own name wins. Failing that, exactly one of its other names must be there.
_NAMES = {
    "text": ("document", "content", "body"),
    "label": ("class", "category", "target"),
    "split": (),
    "group": (),
    "id": (),
    "rationales": (),
}


def _plain(name: str) -> str:
    return name.strip().casefold()


@dataclass(frozen=True)
class ColumnChoice:
    """The columns that the user named, if any."""

    text: str | None = None
    label: str | None = None

    def _matches(self, role: str, header: Sequence[str]) -> list[int]:
        named = getattr(self, role, None)
        for wanted in [(_plain(named),)] if named else [(role,), _NAMES[role]]:
            if found := [place for place, name in enumerate(header) if _plain(name) in wanted]:
                return found
        return []

    def recognises(self, header: Sequence[str]) -> bool:
        return bool(self._matches("text", header) and self._matches("label", header))

    def locate(self, header: Sequence[str], file: str) -> dict[str, int]:
        """The place of each role that has a column."""
        places: dict[str, int] = {}
        for role in _NAMES:
            required = role in ("text", "label")
            found = [place for place in self._matches(role, header) if required or place not in places.values()]
            cure = (
                f"Name the {role} column (--{role}-column, or {role}_column in Python)."
                if required
                else "Keep only one."
            )
            if len(found) > 1:
                rivals = listing([header[place] for place in found])
                raise HeedmapError(f"{file} has several columns that could be the {role}: {rivals}. {cure}")
            if found:
                places[role] = found[0]
            elif required:
                wanted, present = getattr(self, role) or role, listing([name for name in header if name.strip()])
                raise HeedmapError(f"{file} has no column {wanted!r}; its header has: {present}. {cure}")
        if places["text"] == places["label"]:
            raise HeedmapError("The text and the label are the same column. Name two different ones.")
        return places
