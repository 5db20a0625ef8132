"""One sentence on which explanation to believe, drawn from the deletion tests."""

from dataclasses import asdict, dataclass
from typing import Any

from heedmap.core.errors import HeedmapError, joined
from heedmap.core.explain.explanation import Explanation
from heedmap.core.explain.faithfulness import PERCENTS, RANDOM, Evidence, gather_evidence
from heedmap.core.explain.methods import find_target
from heedmap.core.model.classifier import check_seed
from heedmap.core.model.predictor import Predictor
from heedmap.core.system.progress import Progress, silent

FEWEST_WORDS = 5
LEAST_GAIN = 0.02  # of comprehensiveness over chance, however steady chance is
CLOSE = 0.75  # a method with this share of the best one's gain is as good


@dataclass(frozen=True)
class Check(Evidence):
    """The deletion tests of some explanations on one model, with what follows from them.

    Attributes:
        verdict: One sentence.
        tests: Each explanation's `comprehensiveness` and `sufficiency`, by its title, and then chance's.
        agreements: How alike each pair of explanations is.

    Example:
        print(heedmap.check(model, [heedmap.explain(model, text)]).tests["LIME"].comprehensiveness)
    """

    model: str
    verdict: str

    def to_dict(self) -> dict[str, Any]:
        tests = {
            name: asdict(test) | {"comprehensiveness": test.comprehensiveness, "sufficiency": test.sufficiency}
            for name, test in self.tests.items()
        }
        return asdict(self) | {"percents": list(PERCENTS), "tests": tests}


def check_explanations(
    model: Predictor, explanations: list[Explanation], seed: int = 0, progress: Progress = silent
) -> Check:
    """Tests all on `model`. An explanation of another model is only a rival ranking, and stays out of the verdict."""
    if not explanations or not all(isinstance(each, Explanation) for each in explanations):
        raise HeedmapError("There is no explanation to check.", "Pass a list of what heedmap.explain returns.")
    first = explanations[0]
    if any((each.text, each.label, each.against) != (first.text, first.label, first.against) for each in explanations):
        raise HeedmapError(
            "The explanations are of different texts or classes.", "Check those of one text and one class."
        )
    if str(first.label) not in map(str, model.classes_):
        raise HeedmapError(
            f"{model.name} has no class {first.label!r}.", "Pass the model and class_names that explain got."
        )
    named = {_name(each, model): each for each in explanations}
    if len(named) < len(explanations):
        raise HeedmapError("Two explanations have the same method and model.", "Check one of each at a time.")
    weights = {name: each.layer.words for name, each in named.items()}
    target = find_target(model, first.label, first.against)
    evidence = gather_evidence(model, first.document, target, weights, check_seed(seed), progress)
    own = [name for name, each in named.items() if each.model == model.name]
    return Check(**vars(evidence), model=model.name, verdict=verdict(evidence, own or list(named)))


def _name(explanation: Explanation, model: Predictor) -> str:
    layer = "" if explanation.layer_name == explanation.layers[0] else f" ({explanation.layer_name})"
    return explanation.title + layer + ("" if explanation.model == model.name else f" of {explanation.model}")


def verdict(evidence: Evidence, names: list[str]) -> str:
    chance = evidence.tests[RANDOM]
    if evidence.words < FEWEST_WORDS:
        return "The text is too short to tell any explanation from chance."
    if chance.whole < 2 * LEAST_GAIN:
        return "The model gives this class almost no probability, so deleting words cannot test its explanations."
    gains = {name: evidence.tests[name].comprehensiveness - chance.comprehensiveness for name in names}
    ranked = sorted(names, key=gains.__getitem__, reverse=True)
    beating = [name for name in ranked if gains[name] > max(2 * evidence.random_spread, LEAST_GAIN)]
    if not beating:
        return "No method beats deleting words at random here, so this test gives no reason to trust any of them."
    trusted = [name for name in beating if gains[name] >= CLOSE * gains[beating[0]]]
    clauses = []
    if failing := [name for name in ranked if name not in beating]:
        clauses.append(f"{joined(failing)} {'is' if len(failing) == 1 else 'are'} no better than chance")
    if weaker := [name for name in beating if name not in trusted]:
        clauses.append(f"{joined(weaker)} {'beats' if len(weaker) == 1 else 'beat'} chance by much less")
    if not clauses:
        how = "clearly beats chance" if len(trusted) == 1 else "beat chance about equally"
        return f"{joined(trusted)} {how} here; you can trust {'it' if len(trusted) == 1 else 'them'}."
    return f"Trust {joined(trusted)} here: {', and '.join(clauses)}."
