"""Label Studio's full export, in which a task holds its `data` and each annotator's choices."""

from collections import defaultdict
from typing import Any


def is_task(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(record.get("data"), dict) and isinstance(_annotations(record), list)


def flattened(tasks: list[dict[str, Any]], file: str) -> tuple[list[dict[str, Any]], list[str]]:
    """A record a task, and notices. The answers to a single question are the `label`; several keep their names."""
    answers = list(map(_answers, tasks))
    questions = list(dict.fromkeys(question for each in answers for question in each))
    names = {question: "label" if len(questions) == 1 else question for question in questions}
    records, disputed = [], 0
    for task, given in zip(tasks, answers, strict=True):
        record = {"id": task.get("id")}
        record |= {f"data.{key}" if key in ("id", *names.values()) else key: cell for key, cell in task["data"].items()}
        for question, name in names.items():
            choices = given.get(question, set())
            agreed = next(iter(choices)) if len(choices) == 1 else ()
            record[name] = list(agreed) if len(agreed) > 1 else "".join(agreed) or None
        disputed += any(len(choices) > 1 for choices in given.values())
        records.append(record)
    notice = f"Tasks of {file} whose annotators disagree, with none marked as ground truth: {disputed:,}."
    return records, [f"{notice} They get no label."] * bool(disputed)


def _annotations(task: dict[str, Any]) -> Any:
    return task.get("annotations", task.get("completions"))


def _answers(task: dict[str, Any]) -> dict[str, set[tuple[str, ...]]]:
    """By question, the different choices that were made."""
    done = [each for each in _objects(_annotations(task)) if not each.get("was_cancelled")]
    answers = defaultdict(set)
    for annotation in [each for each in done if each.get("ground_truth")] or done:
        for result in _objects(annotation.get("result")):
            value = result.get("value")
            if isinstance(value, dict) and isinstance(choices := value.get("choices"), list) and choices:
                answers[str(result.get("from_name"))].add(tuple(sorted(map(str, choices))))
    return answers


def _objects(values: Any) -> list[dict[str, Any]]:
    return [each for each in values if isinstance(each, dict)] if isinstance(values, list) else []
