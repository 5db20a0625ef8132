"""Decisions on labels that are not saved yet. They lie with their dataset, so every tab sees the same ones."""

import json
from collections.abc import Iterable

from heedmap.core.errors import HeedmapError
from heedmap.core.system.storage import MALFORMED, write_file
from heedmap.data.corpus import Corpus
from heedmap.data.revisions import Change
from heedmap.workspace.datasets import DATASET, DRAFT
from heedmap.workspace.policy import require_writable
from heedmap.workspace.store import locked
from heedmap.workspace.versions import own_dataset, save_changes

_LOOK_AGAIN = "Look again."


def draft_of(dataset: str) -> dict[int, Change]:
    """By the rows' places, the latest last."""
    file = own_dataset(dataset).folder / DRAFT
    try:
        return {each[0]: Change.from_json(each) for each in json.loads(file.read_bytes())}
    except FileNotFoundError:
        return {}
    except MALFORMED as error:
        raise DATASET.damaged(file, error) from error


def decide(dataset: str, change: Change, replaces: Change | None) -> None:
    """`replaces` is the decision on that row which the user saw, if any."""
    require_writable("Changing labels")
    with locked("drafts"):
        draft = draft_of(dataset)
        if draft.pop(change.place, None) not in (replaces, change):
            raise HeedmapError(f"Somebody has just decided otherwise on {change.id}, in another tab.", _LOOK_AGAIN)
        _write(dataset, [*draft.values(), change])


def withdraw(dataset: str, changes: Iterable[Change]) -> None:
    """Only these: what another tab has added meanwhile stays."""
    require_writable("Changing labels")
    with locked("drafts"):
        gone = set(changes)
        _write(dataset, [each for each in draft_of(dataset).values() if each not in gone])


def save(dataset: str, shown: list[Change]) -> None:
    """Those that were shown, and that still stand. So a second click saves nothing."""
    with locked("drafts"):
        draft = draft_of(dataset)
        standing = [each for each in shown if draft.get(each.place) == each]

        def changes(whole: Corpus) -> list[Change]:
            rows = set(zip(whole.places, whole.ids, whole.labels, strict=True))
            if stale := [each for each in standing if (each.place, each.id, each.before) not in rows]:
                _write(dataset, [each for each in draft.values() if each not in stale])
                raise HeedmapError(
                    f"{len(stale):,} of the rows were changed elsewhere meanwhile, so those decisions were set aside.",
                    "Save again for the others.",
                )
            return standing

        if standing:
            save_changes(dataset, changes)
            _write(dataset, [each for each in draft.values() if each not in standing])


def _write(dataset: str, changes: list[Change]) -> None:
    write_file(own_dataset(dataset).folder / DRAFT, json.dumps(changes).encode())
