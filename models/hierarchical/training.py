"""The training loop: Adam, a running average of the weights, and early stopping."""

import copy
import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from heedmap.core.arrays import Ints
from heedmap.core.errors import HeedmapError
from heedmap.core.progress import Progress, Update
from heedmap.models.han_settings import HanSettings
from heedmap.models.hierarchical.batch import UNKNOWN_ROW, Batch, Encoded
from heedmap.models.hierarchical.network import Network

_FEWEST_STEPS = 10  # an epoch; a tiny corpus is gone through several times to fill them
_AVERAGE_EVERY = 4  # steps; averaging touches the whole embedding table
_GATE_EVERY = 4  # steps
_GATE_RATE = 0.02
# The feature starts weak. At full strength it beats the untrained attention, takes over, and attention never learns.
_GATE_START = -2.0


@dataclass(frozen=True)
class Part:
    documents: list[Encoded]
    targets: Ints


class Trainer:
    def __init__(self, network: Network, settings: HanSettings, seed: int) -> None:
        self.network = network.train()
        self.average = copy.deepcopy(network).to(network.device).eval()  # `to` lays the copy's weights out for cuDNN
        self.settings = settings
        self.random = np.random.default_rng(seed)
        self.gate_random = np.random.default_rng([seed, 1])
        self.steps = 0
        self.gate = network.fusion.gate if network.fusion and network.fusion.gate.requires_grad else None
        self.gate_optimiser = None if self.gate is None else torch.optim.Adam([self.gate], _GATE_RATE)
        apart = (network.embedding.weight, self.gate)
        self.dense = [each for each in network.parameters() if not any(each is other for other in apart)]
        self.optimisers = [
            torch.optim.Adam(self.dense, settings.learning_rate, fused=True),
            torch.optim.SparseAdam(network.embedding.parameters(), settings.learning_rate),
        ]

    def run(self, training: Part, validation: Part, progress: Progress) -> tuple[int, list[dict[str, float]]]:
        """Leaves the best epoch's weights in the network. Returns that epoch and every epoch's scores."""
        if self.gate is not None and validation.documents:
            torch.nn.init.constant_(self.gate, _GATE_START)
        history: list[dict[str, float]] = []
        best_epoch, best_error, best_weights = 0, math.inf, self.average.state_dict()
        for epoch in range(1, self.settings.epochs + 1):
            stage = f"Epoch {epoch} of at most {self.settings.epochs}"
            scores = {"loss": self.epoch(training, validation, stage, progress)}
            if not math.isfinite(scores["loss"]):
                raise HeedmapError(f"Training diverged in epoch {epoch}. Lower the learning_rate.")
            if validation.documents:
                scores |= self.validate(validation)
            history.append(scores)
            progress(Update(stage, 1, 1, scores))
            error = scores.get("validation_brier", -epoch)  # with nothing held out, the latest is best
            if error < best_error:
                best_epoch, best_error, best_weights = epoch, error, copy.deepcopy(self.average.state_dict())
            elif epoch - best_epoch >= self.settings.patience:
                break
        self.network.load_state_dict(best_weights)
        self.network.eval().zero_grad()
        return best_epoch, history

    def epoch(self, part: Part, validation: Part, stage: str, progress: Progress) -> float:
        """One pass in random order; returns the mean loss."""
        batches: list[Ints] = []
        while len(batches) < _FEWEST_STEPS:
            order = self.random.permutation(len(part.documents))
            batches += np.array_split(order, math.ceil(len(order) / self.settings.batch_size))
        total = torch.zeros((), device=self.network.device)
        for done, chosen in enumerate(batches):
            progress(Update(stage, done, len(batches)))
            batch = Batch.of([self._hide_words(part.documents[place]) for place in chosen], self.network.device)
            total += self.step(self.network(batch), part.targets[chosen])
            if self.steps % _GATE_EVERY == 0:
                self._step_gate(validation)
            if self.steps % _AVERAGE_EVERY == 0 or done + 1 == len(batches):
                self._update_average(len(batches))
        return total.item() / len(batches)

    def step(self, logits: torch.Tensor, targets: Ints) -> torch.Tensor:
        loss = self._loss(logits, targets)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.dense, 1.0)
        for optimiser in self.optimisers:
            optimiser.step()
        self.steps += 1
        return loss.detach()

    @torch.no_grad()
    def validate(self, part: Part) -> dict[str, float]:
        logits = self.average.output(self.average.document_vectors(part.documents)).cpu()
        wanted = torch.from_numpy(part.targets)
        misses = logits.softmax(dim=1) - functional.one_hot(wanted, logits.shape[1])
        return {
            "validation_accuracy": (logits.argmax(dim=1) == wanted).double().mean().item(),
            "validation_loss": functional.cross_entropy(logits, wanted).item(),
            # Chooses the epoch: steadier than accuracy, and not ruled by a few sure mistakes as the loss is.
            "validation_brier": misses.square().sum(dim=1).mean().item(),
        }

    def _step_gate(self, validation: Part) -> None:
        """HWAN's gate learns from held-out texts: on the training ones, rare words help by being memorised."""
        if self.gate is None or self.gate_optimiser is None or not validation.documents:
            return
        # No dropout and a generator of its own: for one seed, HAN and HWAN then see the same batches and masks.
        chosen = self.gate_random.choice(len(validation.documents), self.settings.batch_size)
        self.network.dropout.eval()
        logits = self.network(Batch.of([validation.documents[place] for place in chosen], self.network.device))
        self.network.dropout.train()
        (self.gate.grad,) = torch.autograd.grad(self._loss(logits, validation.targets[chosen]), self.gate)
        self.gate_optimiser.step()

    def _loss(self, logits: torch.Tensor, targets: Ints) -> torch.Tensor:
        wanted = torch.from_numpy(targets).to(logits.device)
        return functional.cross_entropy(logits, wanted, label_smoothing=self.settings.label_smoothing)

    def _hide_words(self, document: Encoded) -> Encoded:
        """Also how the network learns what to make of an unknown word."""
        hidden = self.random.random(len(document.rows)) < self.settings.word_dropout
        return replace(document, rows=np.where(hidden, UNKNOWN_ROW, document.rows))

    @torch.no_grad()
    def _update_average(self, steps_per_epoch: int) -> None:
        # Early on the span is short, so that the untrained start fades at once.
        span = min(self.settings.averaging * steps_per_epoch, self.steps / 3)
        share = _AVERAGE_EVERY / max(span, _AVERAGE_EVERY)
        for mean, current in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(current, share)
