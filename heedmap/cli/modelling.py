"""`heedmap train`, `predict` and `models`."""

from dataclasses import asdict, fields
from typing import Annotated, Any

import typer

from heedmap import workspace
from heedmap.cli import terminal
from heedmap.cli.terminal import AsJson, Dataset, Device, Encoding, LabelColumnName, ModelName, Seed, TextColumnName
from heedmap.core.document import Document
from heedmap.core.errors import HeedmapError, listing
from heedmap.core.explainers import methods_of
from heedmap.core.settings import describe_values
from heedmap.core.wording import percent
from heedmap.data.sources import read_corpus
from heedmap.models import FAMILIES, model_class
from heedmap.training import train_on_corpus


def train(
    dataset: Dataset,
    model: Annotated[str, typer.Option(help=f"The family: {', '.join(FAMILIES)}.")],
    name: Annotated[str, typer.Option(help="The name to keep it under.")],
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="See `heedmap models FAMILY`. Repeatable.")
    ] = None,
    preset: Annotated[str, typer.Option(help="default, or paper for the paper's settings.")] = "default",
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model of that name.")] = False,
    text_column: TextColumnName = None,
    label_column: LabelColumnName = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Train a model and keep it in the workspace. Rows marked as test only score it."""
    settings = _parse_assignments(assignments or [])
    options: dict[str, Any] = {"preset": settings.pop("preset", preset), "device": settings.pop("device", device)}
    # Refuse a bad setting or name now, not after the training.
    model_class(model).settings_type.build(settings, options["preset"])
    workspace.folder_for(name, overwrite=overwrite)
    corpus = read_corpus(dataset, text_column=text_column, label_column=label_column, encoding=encoding)
    with terminal.watching() as progress:
        trained = train_on_corpus(model, corpus, seed=seed, progress=progress, **options, **settings)
    folder, card = workspace.store(trained, name, overwrite=overwrite), trained.card
    for notice in card.notices:
        terminal.tell(f"Note: {notice}")
    if as_json:
        described = {"name": name, "family": model, "folder": str(folder), "classes": trained.classes_.tolist()}
        terminal.print_json(described | {"settings": asdict(trained.settings), "seed": seed} | asdict(card))
        return
    terminal.say(
        f"Trained {name} on {card.documents:,} texts in {card.seconds:.1f} s ({card.device}). Kept in {folder}"
    )
    terminal.say(f"Its {len(trained.classes_):,} classes: {listing(trained.classes_.tolist())}")
    if card.scores:
        terminal.say(f"Accuracy on {card.scores['test_documents']:,} test texts: {card.scores['test_accuracy']:.1%}")
    else:
        terminal.say("It has no test score: no row is marked as test in a split column.")


def _parse_assignments(assignments: list[str]) -> dict[str, str]:
    for assignment in assignments:
        if "=" not in assignment:
            raise HeedmapError(f"--set {assignment} has no value. Write it as KEY=VALUE, such as epochs=5.")
    return {key.strip(): value for key, _, value in (assignment.partition("=") for assignment in assignments)}


def predict(
    model: ModelName,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Text, PDF or Word files, or - for stdin.")],
    device: Device = "auto",
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Label each file as one document."""
    classifier = workspace.load(model, device=device)
    documents = [Document(terminal.read_text(file, encoding)) for file in files]
    classes = classifier.classes_.tolist()
    rows = [
        {
            "file": file,
            "label": classes[row.argmax()],
            "probability": float(row.max()),
            "probabilities": dict(zip(map(str, classes), row.tolist(), strict=True)),
            "notices": classifier.reading(document).notices(),
        }
        for file, document, row in zip(files, documents, classifier.probabilities(documents), strict=True)
    ]
    for row in rows:
        for notice in row["notices"]:
            terminal.tell(f"Note on {row['file']}: {notice}")
    if as_json:
        terminal.print_json(rows)
    else:
        cells = ([row["file"], row["label"], percent(row["probability"])] for row in rows)
        terminal.print_table(["File", "Label", "Probability"], cells)


def models(
    family: Annotated[str | None, typer.Argument(help="List this family's settings instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the trained models and the families that can be trained."""
    if family:
        _list_settings(family, as_json)
        return
    stored, problems = workspace.stored_models()
    for problem in problems:
        terminal.tell(f"Note: {problem}")
    rows: list[dict[str, Any]] = [
        {
            "name": each.name,
            "family": each.family,
            "dataset": each.card.dataset,
            "classes": each.classes,
            "test_accuracy": each.card.scores.get("test_accuracy"),
            "methods": methods_of(model_class(each.family)),
            "starter": each.starter,
            "folder": str(each.folder),
        }
        for each in stored
    ]
    families = [{"family": name, "summary": model_class(name).summary} for name in FAMILIES]
    if as_json:
        terminal.print_json({"models": rows, "families": families})
        return
    cells = (
        [row["name"], row["family"], row["dataset"] or "", len(row["classes"]), _score(row["test_accuracy"])]
        for row in rows
    )
    terminal.print_table(["Model", "Family", "Dataset", "Classes", "Test accuracy"], cells)
    terminal.say()
    terminal.print_table(
        ["Family", "See its settings with: heedmap models FAMILY"], (each.values() for each in families)
    )


def _score(accuracy: float | None) -> str:
    return "not tested" if accuracy is None else f"{accuracy:.1%}"


def _list_settings(family: str, as_json: bool) -> None:
    settings = model_class(family).settings_type
    paper = settings.presets.get("paper", {})
    rows = [
        {
            "setting": spec.name,
            "default": spec.default,
            "paper": paper.get(spec.name, spec.default),
            "values": describe_values(spec),
            "meaning": spec.metadata["help"],
        }
        for spec in fields(settings)
    ]
    if as_json:
        terminal.print_json(rows)
    else:
        terminal.print_table(
            ["Setting", "Default", "Paper preset", "Values", "Meaning"], (row.values() for row in rows)
        )
