"""Somebody else's sequence classifier from Hugging Face, kept to Heedmap's contract."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Self

import numpy as np

from heedmap.core.errors import HeedmapError, listing
from heedmap.core.model.capabilities import RenamesClasses
from heedmap.core.model.classifier import Cost
from heedmap.core.model.task import SeveralLabels
from heedmap.core.model.training_set import Label, TrainingSet
from heedmap.core.system.progress import Progress
from heedmap.core.system.storage import digest
from heedmap.core.text.document import Document
from heedmap.models.external.prompted import entailment_column
from heedmap.models.shared.linear_head import LinearHead
from heedmap.models.transformer.classifier import WindowedClassifier, reading_seconds
from heedmap.models.transformer.settings import HubSettings
from heedmap.models.transformer.windows import Windows


class HubClassifier(WindowedClassifier[HubSettings], RenamesClasses):
    family = "huggingface"
    title = "Hugging Face"
    summary = "A sequence classifier that was trained elsewhere."
    settings_type = HubSettings
    lime_samples = 300

    @classmethod
    def cost(cls, settings: HubSettings, texts: int, words: int, device: str) -> Cost:
        return Cost(0, reading_seconds(settings.encoder, words, device))

    @classmethod
    def of(
        cls,
        settings: HubSettings,
        classes: Sequence[Label] | None,
        multi_label: bool | None,
        device: str,
        progress: Progress,
    ) -> Self:
        """`classes` renames the model's labels, in the order of its outputs. `multi_label` overrules its config."""
        import torch

        from heedmap.models.transformer.encoder import CLASSIFY
        from heedmap.models.transformer.pretrained import Pretrained

        model = cls(settings, device=device)
        with torch.random.fork_rng(devices=[]):
            model._pretrained = Pretrained.load(settings.encoder, CLASSIFY, model.device, progress)
            config = model._pretrained.encoder.model.config
            model._build_network(config.num_labels)
        if config.num_labels < 2 or config.problem_type == "regression":
            raise HeedmapError(
                f"{settings.encoder} gives a score, not classes.", "Choose a classifier of two or more labels."
            )
        own = [str(config.id2label[number]) for number in range(config.num_labels)]
        names = own if classes is None else [str(name).strip() for name in classes]
        if len(names) != len(own) or len(set(names) - {""}) != len(own):
            raise HeedmapError(
                f"{settings.encoder} has the classes {listing(own)}.",
                "Give a different name for each, in that order."
                + " For zero-shot, give a prompt too." * (entailment_column(config.id2label) is not None),
            )
        # A window's vector ends with the model's logits, which the head picks out.
        size = model._network.output.in_features
        model._head = LinearHead(np.eye(size, len(own), len(own) - size, np.float32), np.zeros(len(own), np.float32))
        if config.problem_type == "multi_label_classification" if multi_label is None else multi_label:
            model.task = SeveralLabels.even(len(own))
        model.rename_classes(list(names))
        model.name = model.card.source = settings.encoder
        if entailment_column(config.id2label) is not None:
            model.card.notices.append("It is an NLI model. To sort texts into your own classes, add it with a prompt.")
        model.card.created, model.card.fingerprint = (
            datetime.now(UTC).isoformat(timespec="seconds"),
            digest(settings.encoder),
        )
        return model

    def rename_classes(self, names: list[Label]) -> None:
        order = sorted(range(len(names)), key=names.__getitem__)
        self._head = LinearHead(self._head.weights[:, order], self._head.bias[order])
        self._classes = [names[number] for number in order]
        if isinstance(self.task, SeveralLabels):
            self.task = SeveralLabels(tuple(self.task.thresholds[number] for number in order))

    def _fit(self, data: TrainingSet, progress: Progress) -> None:
        raise HeedmapError("A Hugging Face classifier comes trained.", "To tune it, train bert with it as the encoder.")

    def _cuts(self) -> bool:
        return self.settings.long_texts == "cut"

    def _windows(self, document: Document) -> Windows:
        return self._pretrained.splitter.split(
            document, limit=self._pretrained.limit, clean=False, chunk_words=None, cut=self._cuts()
        )
