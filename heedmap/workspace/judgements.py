"""What the user has said of a dataset's cues. Every later audit on that dataset goes by it."""

import json
from pathlib import Path

from heedmap.core.errors import unknown_name
from heedmap.core.system.home import home
from heedmap.core.system.storage import MALFORMED, write_atomically
from heedmap.workspace.datasets import DATASET, DATASETS, EXAMPLE
from heedmap.workspace.policy import require_writable
from heedmap.workspace.store import Item, locked

JUDGEMENTS = ("shortcut", "fair")


def _file(dataset: Item) -> Path:
    return home() / f"{dataset.id}-judgements.json" if dataset == EXAMPLE else dataset.folder / "judgements.json"


def judgements_on(dataset: str | None) -> dict[str, str]:
    """By the cues' texts. A corpus that is not stored has none."""
    if not (item := DATASETS.find(dataset)):
        return {}
    try:
        return dict(json.loads(_file(item).read_bytes()))
    except FileNotFoundError:
        return {}
    except MALFORMED as error:
        raise DATASET.damaged(_file(item), error) from error


def judge_cue(dataset: str, cue: str, judgement: str | None) -> None:
    """Say whether a cue is a shortcut or a fair sign of its class. Audits on this dataset then report it so.

    Args:
        dataset: A stored one's name or id.
        cue: Its text, as the audit gives it.
        judgement: `shortcut` or `fair`; None takes a judgement back.

    Example:
        heedmap.judge_cue("sotu", "tonight", "shortcut")
    """
    if judgement not in (*JUDGEMENTS, None):
        raise unknown_name("judgement", judgement, JUDGEMENTS)
    require_writable("Judging a cue")
    with locked("judgements"):
        item = DATASETS.get(dataset)
        kept = {text: said for text, said in (judgements_on(item.id) | {cue: judgement}).items() if said}
        write_atomically(_file(item), json.dumps(kept).encode())
