"""Time and memory of each method as the document grows, on the starter models."""

import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import heedmap

CASES = [
    ("sotu-han", "attention"),
    ("sotu-han", "lime"),
    ("sotu-hwan", "lime"),
    ("sotu-han", "gradients"),
    ("sotu-tfidf", "lime"),
]
LENGTHS = (400, 1_000, 4_000, 20_000)


def sample_text(words: int) -> str:
    return " ".join(" ".join(heedmap.read_corpus("sotu").test_part().texts[:100]).split()[:words])


def megabytes(field: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024 / 1e6


def measure(name: str, method: str, text: str) -> str:
    """Linux only: it resets the process's peak memory through /proc."""
    model = heedmap.load(name, device="cpu")
    heedmap.explain(model, "A first call imports what it needs.", method)
    Path("/proc/self/clear_refs").write_text("5")
    idle, seconds = megabytes("VmRSS"), []
    for _ in range(3):
        started = time.perf_counter()
        heedmap.explain(model, text, method)
        seconds.append(time.perf_counter() - started)
    peak = megabytes("VmHWM")
    return f"{statistics.median(seconds):.3f} s, +{peak - idle:.0f} MB ({peak:.0f})"


def main() -> None:
    texts = list(map(sample_text, LENGTHS))
    print(f"| Model, method | {' | '.join(f'{words:,} words' for words in LENGTHS)} |\n{'|---' * (len(LENGTHS) + 1)}|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, method in CASES:
            cells = [pool.submit(measure, name, method, text).result() for text in texts]
            print(f"| {name}, {method} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
