"""What the library offers of benchmarks."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from heedmap.benchmarking.grid.presets import plan_of
from heedmap.benchmarking.results import records, tables
from heedmap.benchmarking.results.leaderboard import Leaderboard
from heedmap.benchmarking.running import run_plan
from heedmap.core.system.progress import Progress, silent
from heedmap.core.system.storage import write_file


def benchmark(
    datasets: Sequence[str | os.PathLike[str]] | None = None,
    models: Sequence[str] | None = None,
    *,
    preset: str | None = None,
    seeds: int | None = None,
    folds: int | None = None,
    device: str = "auto",
    max_train: int | None = None,
    faithfulness: int | None = None,
    reading: Mapping[str, Any] | None = None,
    workers: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: Progress = silent,
) -> Leaderboard:
    """Train and test every model on every dataset. A model is a family, maybe with settings: "hwan:fusion=mul".

    Each cell is stored when it ends, so the same call runs only what is missing. `reading` goes to `read_corpus`.
    """
    effort = {"seeds": seeds, "folds": folds, "max_train": max_train, "faithfulness": faithfulness}
    plan = plan_of(preset, datasets=datasets, models=models, device=device, reading=dict(reading or {}), **effort)
    return Leaderboard(run_plan(plan, workers=workers, threads=threads, ray=ray, progress=progress))


def stored_benchmark(id: str = records.SHIPPED) -> Leaderboard:
    """One of `heedmap results`; by default the results that ship with Heedmap."""
    return Leaderboard(records.read_run(id))


def export_benchmark(board: Leaderboard, file: str | os.PathLike[str]) -> None:
    """As .csv, .json, .md or .tex, by the file's ending."""
    write_file(Path(file).expanduser(), tables.exported(board, tables.suffix_of(Path(file))))
