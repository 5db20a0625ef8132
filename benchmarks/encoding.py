"""With MiniLM on BBCSport: chunk encoding against sentence-transformers."""

import time
from collections import defaultdict

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks import corpora
from heedmap.core.system.progress import silent
from heedmap.core.text.document import Document
from heedmap.models.shared.gpu import has_bfloat16
from heedmap.models.shared.word_vectors import MINILM
from heedmap.models.transformer.pretrained import Pretrained


def encoding(texts: list[str]) -> None:
    """Both start from the chunks' texts, so both pay for tokenising."""
    words = [Document(text).tokens for text in texts]
    chunks = [" ".join(each[start : start + 40]) for each in words for start in range(0, len(each), 40)]
    pretrained, theirs = Pretrained.load(MINILM, "mean", "cpu", silent), SentenceTransformer(MINILM, device="cpu")

    def encode(chunks: list[str], mixed: bool) -> np.ndarray:
        split = (
            pretrained.splitter.split(Document(each), limit=512, clean=False, chunk_words=None, cut=True)
            for each in chunks
        )
        return pretrained.encoder.encode([each.ids[0] for each in split], mixed)

    contenders = {
        "sentence-transformers": theirs.encode,
        "heedmap, float32": lambda chunks: encode(chunks, False),
    }
    if has_bfloat16("cpu"):
        contenders["heedmap, bfloat16"] = lambda chunks: encode(chunks, True)
    seconds, vectors = defaultdict(list), {}
    for _ in range(3):
        for name, contender in contenders.items():
            started = time.perf_counter()
            vectors[name] = contender(chunks)
            seconds[name].append(time.perf_counter() - started)
    for name, found in vectors.items():
        cosines = (found * vectors["sentence-transformers"]).sum(axis=1) / np.linalg.norm(found, axis=1)
        print(
            f"{name}: {len(chunks) / min(seconds[name]):.0f} chunks a second, lowest cosine {cosines.min():.4f}",
            flush=True,
        )


def main() -> None:
    options = corpora.parser(__doc__).parse_args()
    encoding(corpora.read(options.folder, "bbcsport").texts[:60])


if __name__ == "__main__":
    main()
