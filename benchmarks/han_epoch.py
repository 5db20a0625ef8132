"""One epoch of HAN on BBC: packed sentences against the same network on a padded 30 x 100 box."""

import time

import numpy as np
import torch
from torch import Tensor

from benchmarks import corpora
from heedmap.core.document import Document
from heedmap.core.progress import silent
from heedmap.models.han_settings import HanSettings
from heedmap.models.hierarchical.batch import Batch, Encoded
from heedmap.models.hierarchical.network import Network
from heedmap.models.hierarchical.packing import Packing
from heedmap.models.hierarchical.training import Part, Trainer
from heedmap.models.length_limits import LengthLimits
from heedmap.models.vocabulary import Vocabulary, document_frequencies

SENTENCES, WORDS = 30, 100


class PaddedNetwork(Network):
    """The usual implementation: torch's GRU over every cell of the box, with the padding masked out of attention."""

    def forward(self, batch: Batch) -> Tensor:
        real_sentences = _real(batch.documents, SENTENCES)  # (documents, 30)
        real_words = torch.zeros(*real_sentences.shape, WORDS, dtype=torch.bool)
        real_words[real_sentences] = _real(batch.sentences, WORDS)
        box = torch.zeros(real_words.shape, dtype=torch.long)
        box[real_words] = batch.words
        table = self.dropout(self.embedding(batch.distinct))
        states, _ = self.word_encoder(torch.nn.functional.embedding(box.flatten(0, 1).T, table))
        sentences = _attend(states, self.word_scorer(states), real_words.flatten(0, 1).T)
        states, _ = self.sentence_encoder(self.dropout(sentences).view(len(box), SENTENCES, -1).transpose(0, 1))
        return self.output(self.dropout(_attend(states, self.sentence_scorer(states), real_sentences.T)))


def _real(packing: Packing, width: int) -> Tensor:
    return torch.arange(width) < torch.from_numpy(packing.lengths)[:, None]


def _attend(states: Tensor, scores: Tensor, real: Tensor) -> Tensor:
    return (scores.masked_fill(~real, -1e9).softmax(dim=0)[..., None] * states).sum(dim=0)


def main() -> None:
    corpus = corpora.read(corpora.parser(__doc__).parse_args().folder, "bbc")
    documents, limits = list(map(Document, corpus.texts)), LengthLimits(SENTENCES, WORDS)
    vocabulary = Vocabulary(document_frequencies(documents))
    rows = [vocabulary.numbers(each)[limits.words_read(each)] + 1 for each in documents]
    encoded = [
        Encoded(row, limits.lengths_read(each), np.ones(len(row))) for row, each in zip(rows, documents, strict=True)
    ]
    classes, targets = np.unique(corpus.labels, return_inverse=True)
    print(f"Real words in the box: {sum(map(len, rows)) / (len(rows) * SENTENCES * WORDS):.1%}")
    settings, seconds = HanSettings(), {}
    for name, kind in (("packed", Network), ("padded", PaddedNetwork)):
        torch.manual_seed(0)
        vectors = 0.3 * torch.randn(len(vocabulary) + 1, settings.vector_size)
        trainer = Trainer(kind(vectors, settings.hidden_size, len(classes), "gru", settings.dropout, None), settings, 0)
        nothing = Part([], targets[:0])
        trainer.epoch(Part(encoded[:16], targets[:16]), nothing, "Warming up", silent)
        started = time.perf_counter()
        loss = trainer.epoch(Part(encoded, targets), nothing, name, silent)["loss"]
        seconds[name] = time.perf_counter() - started
        print(f"{name}: {seconds[name]:.1f} s, loss {loss:.3f}", flush=True)
    print(f"Packed is {seconds['padded'] / seconds['packed']:.1f} times faster")


if __name__ == "__main__":
    main()
