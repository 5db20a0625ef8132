"""Benchmarks on disk: each cell's result in a folder of its own, and each run as the list of its cells."""

import gzip
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from heedmap.benchmarking.cell import Cell, Result
from heedmap.benchmarking.measuring import Outcome
from heedmap.benchmarking.plan import Plan
from heedmap.benchmarking.protocol import Dataset
from heedmap.core.errors import HeedmapError, first_line, unknown_name
from heedmap.core.home import home
from heedmap.core.storage import Format, write_atomically
from heedmap.shelf import MALFORMED, locked

CELL, RUN = Format("cell", 1, "predictions"), Format("benchmark", 1, "grid", ".json.gz")
SHIPPED, SHIPPED_FILE = "shipped", Path(__file__).with_name("shipped.json.gz")


@dataclass(frozen=True)
class Line:
    """The cells of one model on one dataset."""

    dataset: str
    model: str
    cells: list[Cell]
    command: str  # that runs them


@dataclass(frozen=True)
class Run:
    id: str
    created: str
    plan: Plan
    datasets: list[Dataset]
    lines: list[Line]
    results: dict[str, Result] = field(default_factory=dict)  # by cell key; none for a cell that has not run
    note: str = ""

    @property
    def cells(self) -> list[Cell]:
        return list({cell.key: cell for line in self.lines for cell in line.cells}.values())

    def packed(self) -> bytes:
        return gzip.compress(json.dumps(asdict(self)).encode(), mtime=0)

    @classmethod
    def unpacked(cls, content: bytes) -> Self:
        saved = json.loads(gzip.decompress(content))
        return cls(
            **saved
            | {
                "plan": Plan(**saved["plan"]),
                "datasets": [Dataset(**each) for each in saved["datasets"]],
                "lines": [
                    Line(**each | {"cells": [Cell(**cell) for cell in each["cells"]]}) for each in saved["lines"]
                ],
                "results": {key: Result(**each) for key, each in saved["results"].items()},
            }
        )


def cell_folder(key: str) -> Path:
    return home() / "benchmarks" / "cells" / key


def store_outcome(cell: Cell, outcome: Outcome) -> None:
    """The manifest comes last, and makes the cell count."""
    folder = cell_folder(cell.key)
    with locked("benchmarks"):
        shutil.rmtree(folder, ignore_errors=True)
        for name, content in outcome.model.items():
            (folder / "model").mkdir(parents=True, exist_ok=True)
            write_atomically(folder / "model" / Path(name).name, content)
        manifest = {"cell": asdict(cell), "result": asdict(outcome.result), "classes": outcome.classes}
        CELL.write_tensors(folder, manifest, outcome.predictions)


def stored_results(cells: Iterable[Cell]) -> dict[str, Result]:
    """A cell that cannot be read counts as not run."""
    found = {}
    for cell in cells:
        with suppress(HeedmapError, *MALFORMED):
            found[cell.key] = Result(**CELL.read_manifest(cell_folder(cell.key))["result"])
    return found


def store_run(run: Run) -> None:
    about = {"created": run.created, "datasets": [each.name for each in run.datasets], "models": run.plan.models}
    with locked("benchmarks"):
        RUN.write(_runs_folder() / run.id, about | {"cells": len(run.cells)}, run.packed())


def listed_runs() -> dict[str, dict[str, Any]]:
    """By id, the newest first: when each was started, its datasets and models, and how many cells it has."""
    found = {}
    for path in _runs_folder().glob(f"*/{RUN.manifest}"):
        with suppress(HeedmapError, *MALFORMED):
            manifest = RUN.read_manifest(path.parent)
            found[path.parent.name] = {key: manifest[key] for key in ("created", "datasets", "models", "cells")}
    return dict(sorted(found.items(), key=lambda each: each[1]["created"], reverse=True))


def read_run(id: str) -> Run:
    """With the results that there are by now."""
    if id == SHIPPED:
        return Run.unpacked(SHIPPED_FILE.read_bytes())
    if id not in (ids := [path.parent.name for path in _runs_folder().glob(f"*/{RUN.manifest}")]):
        raise unknown_name("benchmark", id, [*ids, SHIPPED])
    try:
        run = Run.unpacked(RUN.read(_runs_folder() / id)[1])
    except (OSError, EOFError, *MALFORMED) as error:
        raise HeedmapError(f"The benchmark {id} cannot be read ({first_line(error)}). Run it again.") from error
    run.results.update(stored_results(run.cells))
    return run


def delete_run(id: str) -> None:
    """With the cells, and their models, that no other run has."""
    if id == SHIPPED:
        raise HeedmapError("The shipped results cannot be deleted. Name a benchmark of yours.")
    with locked("benchmarks"):
        own = {cell.key for cell in read_run(id).cells}
        shared = {cell.key for other in listed_runs() if other != id for cell in read_run(other).cells}
        for folder in (_runs_folder() / id, *map(cell_folder, own - shared)):
            shutil.rmtree(folder, ignore_errors=True)


def _runs_folder() -> Path:
    return home() / "benchmarks" / "runs"
