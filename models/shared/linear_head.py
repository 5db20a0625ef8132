"""The linear layer from document vectors to calibrated logits, and the SVM that fits one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from heedmap.core.arrays import Floats, Ints, Mask, Tensors
from heedmap.core.model.card import Card
from heedmap.core.model.target import Target
from heedmap.core.model.training_set import TrainingSet
from heedmap.core.stats.folds import FEWEST_HELD_OUT, assign_folds, hold_out
from heedmap.core.system.progress import Progress, Update

_CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class LinearHead:
    """Calibration is one temperature, folded into the weights: logits stay linear and the chosen class stands."""

    weights: Floats  # (features, classes)
    bias: Floats

    @classmethod
    def of(cls, fitted: Any) -> "LinearHead":
        """From a linear classifier of scikit-learn's, which of two classes keeps the second's margin alone."""
        weights, bias = fitted.coef_.T, fitted.intercept_
        if len(fitted.classes_) == 2:
            weights, bias = np.hstack([-weights, weights]), np.hstack([-bias, bias])
        return cls(np.ascontiguousarray(weights, np.float32), bias.astype(np.float32))

    def logits(self, vectors: Any) -> Floats:
        return np.asarray(vectors @ self.weights + self.bias)

    def lead(self, target: Target) -> Floats:
        return target.lead(len(self.bias))

    def parts(self, terms: Ints, values: Floats) -> Floats:
        """(entries, classes): what each entry of one sparse row adds to the logits."""
        return values[:, None] * self.weights[terms]

    def times(self, factor: float) -> Self:
        return replace(self, weights=self.weights * factor, bias=self.bias * factor)

    def calibrated(self, held_out_logits: Floats, targets: Ints) -> Self:
        return self.times(sharpness(held_out_logits, targets))

    def tensors(self) -> Tensors:
        return {"head.weights": self.weights, "head.bias": self.bias}

    @classmethod
    def restore(cls, tensors: Tensors) -> "LinearHead":
        return cls(tensors["head.weights"], tensors["head.bias"])


Svm = Callable[[Any, Ints, float, int], LinearHead]  # fits one to vectors and targets, given C and a seed


def plain_svm(vectors: Any, targets: Ints, c: float, seed: int) -> LinearHead:
    from sklearn.svm import LinearSVC

    return LinearHead.of(
        LinearSVC(C=c, class_weight="balanced", random_state=seed, max_iter=10_000).fit(vectors, targets)
    )


def fit_head(
    vectors: Any,
    data: TrainingSet,
    unseen: Mask,
    *,
    c: float,
    seed: int,
    card: Card,
    progress: Progress,
    svm: Svm = plain_svm,
) -> LinearHead:
    """Fit on all rows, and calibrate on margins that SVMs gave to rows they had not seen.

    Only the `unseen` rows calibrate: a vector that was shaped by its own label looks surer than a new text's.
    """
    assigned = assign_folds(data.targets, data.ties, _CALIBRATION_FOLDS, seed)
    margins, truths = [], []
    for fold in range(_CALIBRATION_FOLDS):
        progress(Update("Fitting the linear layer", fold, _CALIBRATION_FOLDS + 1))
        held = hold_out(assigned, fold, data.targets, data.ties)
        if (scored := held & unseen).any():
            margins.append(svm(vectors[~held], data.targets[~held], c, seed).logits(vectors[scored]))
            truths.append(data.targets[scored])
    head = svm(vectors, data.targets, c, seed)
    progress(Update("Fitting the linear layer", _CALIBRATION_FOLDS + 1, _CALIBRATION_FOLDS + 1))
    if sum(map(len, truths)) < FEWEST_HELD_OUT:
        cause = "Too few texts to hold some out" if unseen.any() else "No text was held out"
        card.notices.append(f"{cause}, so the probabilities are not calibrated.")
        return head
    held_out, targets = np.concatenate(margins), np.concatenate(truths)
    if (held_out.argmax(axis=1) == targets).mean() <= 1 / len(data.classes):
        card.notices.append("On held-out texts it did no better than guessing, so its probabilities are nearly even.")
    return head.calibrated(held_out, targets)


def sharpness(margins: Floats, targets: Ints) -> float:
    """The factor on the margins that makes held-out labels most likely."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    wanted = softened(targets, margins.shape[1])

    def loss(log_scale: float) -> float:
        return float(-(wanted * log_softmax(margins * np.exp(log_scale), axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 4), method="bounded").x))


def softened(targets: Ints, classes: int) -> Floats:
    """Platt's targets: without them, a few perfectly classified rows would ask for certainty."""
    doubt = 1 / (len(targets) + 2)
    wanted = np.full((len(targets), classes), doubt / (classes - 1))
    wanted[np.arange(len(targets)), targets] = 1 - doubt
    return wanted
