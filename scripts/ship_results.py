"""Runs the benchmarks whose results ship with Heedmap, and writes their data file and the docs' page of them.

Run it as `python -m scripts.ship_results FOLDER`. The folder holds NAME.jsonl.gz for each corpus.
Cells that the workspace already has are not run again.
"""

import argparse
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from heedmap.benchmarking.grid.plan import Plan
from heedmap.benchmarking.grid.presets import CLASSICAL, PRESETS
from heedmap.benchmarking.results import records
from heedmap.benchmarking.results.records import Run
from heedmap.benchmarking.running import lay_out, run_plan
from heedmap.models import FAMILIES
from scripts import results_page

CORPORA = ["bbcsport", "bbc", "r8", "ohsumed_single", "20ng", "imdb", "reuters", "ohsumed", "agnews_test"]
FROZEN = ["use", "use-lstm", "use-cnn", "bert-lstm", "bert-cnn"]
LONG = [f"{each}:encoder=FacebookAI/roberta-base:epochs=1:batch_size=4" for each in ("longformer", "bigbird")]
FILES = (
    "The commands name tables made from the corpora. To run one, put the catalogue's name, such as bbcsport or "
    "ohsumed-single, in the file's place; the folds may then differ."
)


class Study(NamedTuple):
    title: str
    note: str
    plans: list[Plan]


def plan(corpora: list[str], models: list[str], **effort: int) -> Plan:
    return Plan([f"{each}.jsonl.gz" for each in corpora], models, device="cpu", **effort)


STUDIES = {
    records.SHIPPED: Study(
        "Shipped: the models on the papers' corpora",
        "Default settings unless a model's name gives others. Reuters and Ohsumed file a text once for each of its "
        "labels, so no model can pass about 82% and 60% on them.",
        [
            plan(CORPORA, CLASSICAL[:3]),
            plan(CORPORA[:4], [*CLASSICAL[3:], "han", "hwan"]),
            plan(["20ng", "imdb"], ["han"]),
            plan(["bbcsport"], FROZEN),
            plan(["bbc"], FROZEN, folds=1),
            plan(["bbcsport"], ["bert:epochs=1"], folds=1),
            plan(["bbcsport"], LONG, folds=1, max_train=200),
        ],
    ),
    "shipped-variants": Study(
        "Shipped: HWAN's nine variants",
        "With two folds each model learns from half of the texts.",
        [plan(["bbcsport"], PRESETS["hwan-variants"].values["models"], seeds=3, folds=2)],
    ),
    "shipped-lengths": Study(
        "Shipped: length limits",
        "With two folds each model learns from half of the texts.",
        [plan(["bbcsport"], PRESETS["length-limits"].values["models"], seeds=3, folds=2)],
    ),
}


def gathered(id: str, study: Study) -> Run:
    """One run of all the study's plans. The main study also lists every family that was not run on a corpus."""
    runs = [lay_out(each)[0] for each in study.plans]
    lines, datasets = [line for run in runs for line in run.lines], runs[0].datasets
    if id == records.SHIPPED:
        asked = {(line.dataset, line.cells[0].family) for line in lines}
        grid = lay_out(plan(CORPORA, list(FAMILIES)))[0]
        lines += [line for line in grid.lines if (line.dataset, line.model) not in asked]
    results = records.stored_results(cell for line in lines for cell in line.cells)
    return Run(
        id,
        max((each.created for each in results.values()), default=""),
        [f"{each.command()} --threads 1" for each in study.plans],
        {},
        [replace(each, source=Path(each.source).name) for each in datasets],
        lines,
        results,
        study.title,
        f"{study.note} {FILES}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--no-run", action="store_true", help="only gather the cells that the workspace has")
    options = parser.parse_args()
    os.chdir(options.folder)  # so that the commands name files, not paths
    for each in [] if options.no_run else [each for study in STUDIES.values() for each in study.plans]:
        print(each.command(), flush=True)
        run_plan(each, workers=options.workers, threads=1)
    records.SHIPPED_FILE.write_bytes(records.packed([asdict(gathered(*each)) for each in STUDIES.items()]))
    results_page.PAGE.write_text(results_page.page(), "utf-8")


if __name__ == "__main__":
    main()
