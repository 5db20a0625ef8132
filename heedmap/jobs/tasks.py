"""What jobs do. A task does its work, and returns the short last step that stores the result."""

import shutil
from collections.abc import Callable
from typing import Any

from heedmap.benchmarking.grid.plan import Plan
from heedmap.benchmarking.results.leaderboard import Leaderboard
from heedmap.benchmarking.results.records import Run
from heedmap.benchmarking.running import run_plan
from heedmap.core.system.progress import Progress, Update
from heedmap.core.system.storage import write_file
from heedmap.evaluating.prediction import predict_file
from heedmap.jobs.cache import Analysis
from heedmap.jobs.record import Job
from heedmap.training import train_on_corpus
from heedmap.workspace import datasets
from heedmap.workspace import models as workspace

Finish = Callable[[], dict[str, Any]]
PREDICTIONS = "predictions.csv"


def _train(job: Job, order: dict[str, Any], progress: Progress) -> Finish:
    name, checkpoint = job.result["model"], job.folder / "checkpoint"

    def finish() -> dict[str, Any]:
        shutil.rmtree(checkpoint, ignore_errors=True)
        card = workspace.stored_model(name).card
        return {"scores": card.scores, "notices": card.notices}

    if any(each.name == name and each.card.job == job.id for each in workspace.stored_models()[0]):
        return finish  # it was killed between storing the model and saying so
    workspace.MODELS.folder_for(name, overwrite=order["overwrite"])
    progress(Update("Reading the dataset"))
    corpus = datasets.read_corpus(order["dataset"], **order["reading"], progress=progress)
    model = train_on_corpus(order["family"], corpus, progress=progress, checkpoint=checkpoint, **order["options"])
    model.card.job = job.id
    progress(Update("Saving the model"))

    def store() -> dict[str, Any]:
        workspace.store(model, name, overwrite=order["overwrite"])
        return finish()

    return store


def _benchmark(job: Job, order: dict[str, Any], progress: Progress) -> Finish:
    def started(run: Run) -> None:
        job.result = job.result | {"benchmark": run.id}

    board = Leaderboard(run_plan(Plan(**order.pop("plan")), **order, progress=progress, started=started))
    return lambda: {"notices": board.notices}


def _analyse(job: Job, order: dict[str, Any], progress: Progress) -> Finish:
    analysis = Analysis(**order["analysis"])
    if analysis.key == order["key"]:  # else the model or the dataset was replaced, and nobody waits for this
        model = workspace.load(analysis.model) if analysis.model else None
        analysis.run(datasets.read_corpus(analysis.dataset), model, progress)
    return dict


def _predict(job: Job, order: dict[str, Any], progress: Progress) -> Finish:
    source = job.folder / "input" / order["file"] if order["upload"] else order["file"]
    found = predict_file(workspace.load(order["model"]), source, **order["options"], progress=progress)
    write_file(job.folder / PREDICTIONS, found.to_csv().encode("utf-8-sig"))  # Excel needs the mark to read UTF-8
    shutil.rmtree(job.folder / "input", ignore_errors=True)
    return lambda: {"rows": len(found.predictions), "notices": found.notices}


def _fetch(job: Job, order: dict[str, Any], progress: Progress) -> Finish:
    copy = job.folder / "input" if order["upload"] else None
    files = list(copy.iterdir()) if copy else []
    corpus = datasets.fetch_dataset(order["name"], files[0] if len(files) == 1 else copy, progress=progress)
    shutil.rmtree(job.folder / "input", ignore_errors=True)
    return lambda: {"dataset": order["name"], "notices": corpus.notices()}


TASKS: dict[str, Callable[[Job, dict[str, Any], Progress], Finish]] = {
    "train": _train,
    "benchmark": _benchmark,
    "analyse": _analyse,
    "predict": _predict,
    "fetch": _fetch,
}
