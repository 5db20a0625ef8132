"""Benchmarks on disk: each cell's result in a folder of its own, and each run as the list of its cells."""

import gzip
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from heedmap.benchmarking.cells.measuring import Outcome
from heedmap.benchmarking.grid.cell import Cell, Result
from heedmap.benchmarking.grid.protocol import Dataset
from heedmap.core.errors import HeedmapError, first_line, unknown_name
from heedmap.core.system.home import home
from heedmap.core.system.storage import Format, write_atomically
from heedmap.workspace.store import MALFORMED, locked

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
    commands: list[str]  # that repeat it
    reading: dict[str, Any]  # how its files were read
    datasets: list[Dataset]
    lines: list[Line]
    results: dict[str, Result] = field(default_factory=dict)  # by cell key; none for a cell that has not run
    title: str = ""
    note: str = ""

    @property
    def cells(self) -> list[Cell]:
        return list({cell.key: cell for line in self.lines for cell in line.cells}.values())

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        lines = [Line(**each | {"cells": [Cell(**cell) for cell in each["cells"]]}) for each in saved["lines"]]
        results = {key: Result(**each) for key, each in saved["results"].items()}
        return replace(
            cls(**saved), datasets=[Dataset(**each) for each in saved["datasets"]], lines=lines, results=results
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
    with locked("benchmarks"):
        RUN.write(_runs_folder() / run.id, {"created": run.created, "title": run.title}, packed(asdict(run)))


def packed(value: object) -> bytes:
    return gzip.compress(json.dumps(value).encode(), mtime=0)


@cache
def shipped_runs() -> dict[str, Run]:
    return {each["id"]: Run.from_dict(each) for each in json.loads(gzip.decompress(SHIPPED_FILE.read_bytes()))}


def listed_runs() -> dict[str, str]:
    """The titles of the user's, by id, the newest first."""
    found = []
    for path in _runs_folder().glob(f"*/{RUN.manifest}"):
        with suppress(HeedmapError, *MALFORMED):
            manifest = RUN.read_manifest(path.parent)
            found.append(
                (manifest["created"][:16].replace("T", " "), path.stat().st_mtime, path.parent.name, manifest["title"])
            )
    return {key: f"{title} ({created} UTC, {key})" for created, _, key, title in sorted(found, reverse=True)}


def run_titles() -> dict[str, str]:
    return listed_runs() | {key: run.title for key, run in shipped_runs().items()}


def read_run(id: str) -> Run:
    """With the results that there are by now."""
    if id in shipped_runs():
        return shipped_runs()[id]
    if id not in (ids := [path.parent.name for path in _runs_folder().glob(f"*/{RUN.manifest}")]):
        raise unknown_name("benchmark", id, [*ids, *shipped_runs()])
    try:
        run = Run.from_dict(json.loads(gzip.decompress(RUN.read(_runs_folder() / id)[1])))
    except (OSError, EOFError, *MALFORMED) as error:
        raise HeedmapError(f"The benchmark {id} cannot be read ({first_line(error)}).", "Run it again.") from error
    run.results.update(stored_results(run.cells))
    return run


def delete_run(id: str) -> None:
    """With the cells, and their models, that no other run has."""
    if id in shipped_runs():
        raise HeedmapError("The shipped results cannot be deleted.", "Name a benchmark of yours.")
    with locked("benchmarks"):
        own = {cell.key for cell in read_run(id).cells}
        shared = {cell.key for other in listed_runs() if other != id for cell in read_run(other).cells}
        for folder in (_runs_folder() / id, *map(cell_folder, own - shared)):
            shutil.rmtree(folder, ignore_errors=True)


def _runs_folder() -> Path:
    return home() / "benchmarks" / "runs"
