"""A run's cells gathered into one row for each dataset and model."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from heedmap.benchmarking.grid.cell import Cell, Result, from_bits
from heedmap.benchmarking.grid.plan import Entry
from heedmap.benchmarking.grid.protocol import Dataset
from heedmap.benchmarking.results.published import Published, published_for
from heedmap.benchmarking.results.records import Line, Run
from heedmap.benchmarking.results.uncertainty import Answers, Difference, against_zero
from heedmap.core.arrays import Floats
from heedmap.core.errors import Cure, HeedmapError, unknown_name
from heedmap.core.render.plain import plain
from heedmap.core.stats.intervals import Estimate
from heedmap.core.stats.tests import SIGNIFICANT, holm, p_text

BEST, TIED, WORSE, BETTER = "best", "no clear gap", "worse", "better on fewer texts"
_PEAKS = ("peak_ram_bytes", "peak_gpu_bytes")


@dataclass
class Row:
    line: Line
    data: Dataset
    results: list[tuple[Cell, Result]] = field(repr=False)  # of the cells that have ended
    standing: str = ""  # against the dataset's best; empty until both rows are whole
    p_value: float | None = None

    @property
    def dataset(self) -> str:
        return self.line.dataset

    @property
    def model(self) -> str:
        return self.line.model

    @cached_property
    def scored(self) -> list[tuple[Cell, Result]]:
        return [(cell, result) for cell, result in self.results if not result.error]

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(result.error for _, result in self.results if result.error))

    @property
    def status(self) -> str:
        if self.errors:
            return "failed"
        return "done" if len(self.scored) == len(self.line.cells) else "partial" if self.scored else "not run"

    @cached_property
    def answers(self) -> Answers:
        seeds, texts = sorted({cell.seed for cell, _ in self.scored}), self.data.texts
        right = np.full((len(seeds), texts), np.nan)
        for cell, result in self.scored:
            tested = from_bits(result.tested, texts)
            right[seeds.index(cell.seed), tested] = from_bits(result.right, texts)[tested]
        return Answers(right)

    @property
    def tested_texts(self) -> int:
        return int(self.answers.tested.sum())

    @cached_property
    def accuracy(self) -> Estimate | None:
        return self.answers.accuracy() if self.scored else None

    @property
    def spread(self) -> float | None:
        """The standard deviation of the cells' accuracies."""
        return (
            float(np.std([each.measures["accuracy"] for _, each in self.scored], ddof=1))
            if len(self.scored) > 1
            else None
        )

    @cached_property
    def measures(self) -> dict[str, float]:
        """The cells' means, and the highest of their peaks."""
        found: dict[str, list[float]] = {}
        for _, result in self.scored:
            for name, value in result.measures.items():
                found.setdefault(name, []).append(value)
        return {
            name: max(each) if name in _PEAKS else float(np.mean(each))
            for name, each in found.items()
            if name != "accuracy"
        }

    @cached_property
    def gains(self) -> dict[str, Floats]:
        """Each method's comprehensiveness over chance, by seed and text. Empty until the row is whole."""
        if self.status != "done":
            return {}
        seeds = sorted({cell.seed for cell, _ in self.scored})
        by_seed = [[result for cell, result in self.scored if cell.seed == seed] for seed in seeds]
        return {
            method: np.array([np.concatenate([each.gains[method] for each in folds]) for folds in by_seed])
            for method in by_seed[0][0].gains
        }

    @property
    def faithfulness(self) -> dict[str, Estimate]:
        return {method: against_zero(gains)[0] for method, gains in self.gains.items()}

    @property
    def is_subset(self) -> bool:
        return any(result.training_texts == cell.max_train for cell, result in self.scored)

    @property
    def protocol(self) -> str:
        cells = self.line.cells
        folds, seeds = len({cell.fold for cell in cells}), len({cell.seed for cell in cells})
        split = "own split" if not cells[0].folds else f"{folds} folds" if folds > 1 else "one 80/20 split"
        return split + f", {seeds} seeds" * (seeds > 1) + f", learned from {cells[0].max_train} texts" * self.is_subset

    @property
    def stand_in(self) -> str:
        return self.scored[0][1].stand_in.strip() if self.scored else ""

    @property
    def published(self) -> list[Published]:
        return published_for(self.data, Entry.parse(self.model), self.is_subset)

    def to_dict(self) -> dict[str, Any]:
        mean, low, high = self.accuracy or (None, None, None)
        hidden = ("tested", "right", "gains")
        gains = {
            f"gain_{method}{end}": value
            for method, gain in self.faithfulness.items()
            for end, value in zip(("", "_low", "_high"), gain, strict=True)
        }
        return {
            "dataset": self.dataset,
            "model": self.model,
            "status": self.status,
            "accuracy": mean,
            "accuracy_low": low,
            "accuracy_high": high,
            "accuracy_sd": self.spread,
            "standing": self.standing,
            "p_value": self.p_value,
            **self.measures,
            **gains,
            "protocol": self.protocol,
            "stand_in": self.stand_in,
            "errors": self.errors,
            "published": plain(self.published),
            "command": self.line.command,
            "cells": [
                {
                    "key": cell.key,
                    **asdict(cell),
                    **{name: value for name, value in vars(result).items() if name not in hidden},
                }
                for cell, result in self.results
            ],
        }


class Leaderboard:
    """A benchmark's results: datasets in the order asked for, and within each the most accurate model first.

    Attributes:
        notices: What its reader must be told, failures included.
        hardware: What the cells ran on.

    Example:
        print(heedmap.stored_benchmark().verdict("imdb", "han", "tfidf"))
    """

    def __init__(self, run: Run) -> None:
        self.run, self.rows = run, list[Row]()
        for dataset in run.datasets:
            rows = [
                Row(line, dataset, [(cell, run.results[cell.key]) for cell in line.cells if cell.key in run.results])
                for line in run.lines
                if line.dataset == dataset.name
            ]
            rows.sort(key=lambda row: -row.accuracy.mean if row.accuracy else 1)
            _rank([row for row in rows if row.status == "done"])
            self.rows += rows

    def __repr__(self) -> str:
        return f"<Leaderboard {self.run.id}: {len(self.run.results)} of {len(self.run.cells)} cells>"

    @property
    def hardware(self) -> list[str]:
        found = (
            f"{each.hardware}; threads a cell: {each.threads}" for each in self.run.results.values() if not each.error
        )
        return list(dict.fromkeys(found))

    @property
    def notices(self) -> list[str]:
        failures = [f"{row.model} on {row.dataset} failed: {error}" for row in self.rows for error in row.errors]
        return [*(notice for each in self.run.datasets for notice in each.notices), *failures]

    def require_a_score(self) -> None:
        """Raises if every cell failed."""
        if not any(row.scored for row in self.rows):
            first = next((error for row in self.rows for error in row.errors), "")
            raise HeedmapError(f"Every cell failed. {first}".strip(), "Mend that, and run it again.")

    def row(self, dataset: str, model: str) -> Row:
        rows = {(row.dataset, row.model): row for row in self.rows}
        if (dataset, model) not in rows:
            raise unknown_name("row", f"{model} on {dataset}", (f"{model} on {dataset}" for dataset, model in rows))
        return rows[dataset, model]

    def difference(self, dataset: str, first: str, second: str) -> Difference:
        """The first's accuracy less the second's."""
        if not (found := self.row(dataset, first).answers.minus(self.row(dataset, second).answers)):
            raise HeedmapError(f"{first} and {second} have no tested text of {dataset} in common.", "Run both first.")
        return found

    def verdict(self, dataset: str, first: str, second: str) -> str:
        (gap, low, high), p_value = self.difference(dataset, first, second)
        answer = f"neither {first} nor {second} is clearly better"
        if p_value < SIGNIFICANT:
            answer = f"{first} beats {second}" if gap > 0 else f"{second} beats {first}"
        points = f"{100 * gap:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f}, {p_text(p_value)})"
        return f"On {dataset}, {answer}: {first} scores {points}."

    def faithfulness_verdict(self, dataset: str, first: str, second: str, method: str = "attention") -> str:
        """Whose explanations beat chance by more, each tested on its own model and on the same texts."""
        ours, theirs = (self.row(dataset, each).gains.get(method) for each in (first, second))
        if ours is None or theirs is None or ours.shape != theirs.shape:
            raise HeedmapError(
                f"{first} and {second} have no test of {method} on {dataset} in common.",
                Cure(
                    "Run both with some Texts for faithfulness, under Options.",
                    "Run both with --faithfulness.",
                    "Run both with faithfulness=.",
                ),
            )
        (gap, low, high), p_value = against_zero(ours - theirs)
        answer = f"{method} is not clearly more faithful in either {first} or {second}"
        if p_value < SIGNIFICANT:
            answer = "{} is more faithful in {} than in {}".format(method, *(first, second)[:: 1 if gap > 0 else -1])
        return (
            f"On {dataset}, {answer}: over {ours.shape[1]:,} texts, its gain over chance in {first} is "
            f"{gap:+.3f} beside that in {second} ({low:+.3f} to {high:+.3f}, {p_text(p_value)})."
        )

    def verdicts(self, dataset: str, first: str, second: str) -> list[str]:
        """On accuracy, and on attention where both models have a test of it."""
        found = [self.verdict(dataset, first, second)]
        if all("attention" in self.row(dataset, each).gains for each in (first, second)):
            found.append(self.faithfulness_verdict(dataset, first, second))
        return found

    def conclusions(self, dataset: str | None = None) -> list[str]:
        """The verdicts of each dataset on which just two models met."""
        found = []
        for name in [dataset] if dataset else [each.name for each in self.run.datasets]:
            rows = [row for row in self.rows if row.dataset == name]
            if [row.status for row in rows] == ["done", "done"]:
                found += self.verdicts(name, rows[0].model, rows[1].model)
        return found

    def to_list(self) -> list[dict[str, Any]]:
        return [row.to_dict() for row in self.rows]


def _rank(rows: list[Row]) -> None:
    if len(rows) < 2:
        return
    # A lucky score on one small split must not become the yardstick: too few texts could tell nothing from it.
    best = max(rows, key=lambda row: row.tested_texts)
    best.standing = BEST
    tests = [(row, found) for row in rows if row is not best and (found := best.answers.minus(row.answers))]
    for (row, (gap, _)), p_value in zip(tests, holm([each.p_value for _, each in tests]), strict=True):
        row.standing, row.p_value = TIED if p_value >= SIGNIFICANT else WORSE if gap.mean > 0 else BETTER, p_value


def pareto_front(rows: list[Row], cost: str) -> list[Row]:
    """Those that no other beats in both accuracy and cost, the cheapest first."""
    front: list[Row] = []
    best = -1.0
    for _, accuracy, place in sorted(
        (row.measures[cost], -row.accuracy.mean, place) for place, row in enumerate(rows) if row.accuracy
    ):
        if -accuracy > best:
            front.append(rows[place])
            best = -accuracy
    return front
