"""Does deleting the words that an explanation ranks first move the model more than deleting any others?

The measures are ERASER's (DeYoung and others, 2020). Words are deleted from the raw text.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from heedmap.core.arrays import Floats, Ints
from heedmap.core.explain.black_box import logits_keeping
from heedmap.core.model.predictor import Predictor
from heedmap.core.model.target import Target
from heedmap.core.system.progress import Progress, Update, silent
from heedmap.core.text.document import Document

PERCENTS = (1, 5, 10, 20, 50)
RANDOM = "random"
_FEWEST_RANDOM, _MOST_RANDOM, _RANDOM_WORDS = 4, 16, 8_000  # rankings; a long text needs fewer to be steady
_TOP_SHARE = 0.1


@dataclass(frozen=True)
class DeletionTest:
    """The class's probability for the whole text, and at each of PERCENTS of its words."""

    whole: float
    without_top: tuple[float, ...]
    only_top: tuple[float, ...]

    @property
    def comprehensiveness(self) -> float:
        """The mean drop when the top words are deleted. Higher is better."""
        return self.whole - float(np.mean(self.without_top))

    @property
    def sufficiency(self) -> float:
        """The mean drop when only the top words are kept. Lower is better."""
        return self.whole - float(np.mean(self.only_top))


@dataclass(frozen=True)
class Agreement:
    first: str
    second: str
    spearman: float | None  # None where a method gives all words one weight
    top_overlap: float  # of the top tenth of the words


@dataclass(frozen=True)
class Evidence:
    """The tests of some rankings of one text on one model. `tests` ends with the mean of the random rankings."""

    tests: Mapping[str, DeletionTest]
    random_spread: float  # the standard deviation of a random ranking's comprehensiveness
    agreements: list[Agreement]
    words: int


def ranking(weights: Floats, seed: int) -> Ints:
    """Each word's rank, 0 for the one that speaks most for the class. Ties fall at random, not by position."""
    return np.argsort(np.lexsort((np.random.default_rng(seed).random(len(weights)), -weights)))


def deletion_test(model: Predictor, document: Document, target: Target, ranks: Ints) -> DeletionTest:
    tops = [ranks < -(-percent * len(ranks) // 100) for percent in PERCENTS]
    masks = [np.ones(len(ranks), bool), *(~top for top in tops), *tops]
    whole, *altered = target.probability(logits_keeping(model, document, masks)).tolist()
    return DeletionTest(whole, tuple(altered[: len(tops)]), tuple(altered[len(tops) :]))


def gather_evidence(
    model: Predictor,
    document: Document,
    target: Target,
    weights: Mapping[str, Floats],
    seed: int = 0,
    progress: Progress = silent,
) -> Evidence:
    words = len(document.tokens)
    ranks = {name: ranking(each, seed) for name, each in weights.items()}
    random = np.random.default_rng([seed, 1])  # apart from the stream that breaks ties
    shuffles = [random.permutation(words) for _ in range(np.clip(_RANDOM_WORDS // words, _FEWEST_RANDOM, _MOST_RANDOM))]
    tests = []
    for done, each in enumerate([*ranks.values(), *shuffles]):
        progress(Update("Deleting the top words", done, len(ranks) + len(shuffles)))
        tests.append(deletion_test(model, document, target, each))
    named, chance = dict(zip(ranks, tests, strict=False)), tests[len(ranks) :]
    named[RANDOM] = DeletionTest(
        chance[0].whole,
        tuple(np.mean([each.without_top for each in chance], axis=0).tolist()),
        tuple(np.mean([each.only_top for each in chance], axis=0).tolist()),
    )
    top = max(round(_TOP_SHARE * words), 1)
    agreements = [
        Agreement(a, b, _spearman(weights[a], weights[b]), float(np.sum((ranks[a] < top) & (ranks[b] < top)) / top))
        for a, b in combinations(weights, 2)
    ]
    return Evidence(named, float(np.std([each.comprehensiveness for each in chance], ddof=1)), agreements, words)


def _spearman(first: Floats, second: Floats) -> float | None:
    from scipy.stats import spearmanr

    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else None


def plausibility(weights: Floats, document: Document, rationale: list[tuple[int, int]]) -> float | None:
    """Average precision of the weights at finding the words that people marked. It says nothing of faithfulness."""
    from sklearn.metrics import average_precision_score

    starts, ends = document.word_spans.T
    marked = np.zeros(len(starts), bool)
    for start, end in rationale:
        marked |= (starts < end) & (ends > start)
    return float(average_precision_score(marked, weights)) if marked.any() else None
