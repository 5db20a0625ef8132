"""Scored texts that a model has met before."""

import numpy as np

from heedmap.auditing.findings import EXAMPLES, Finding, Tried
from heedmap.auditing.probe import Probe
from heedmap.core.stats.intervals import share_interval

_GRAVE, _NOTABLE = 0.1, 0.01


def check(probe: Probe) -> tuple[list[Finding], Tried]:
    found, corpus = probe.found, probe.found.corpus
    training = corpus.training_part() if all(corpus.splits[row] == "test" for row in found.rows) else corpus.select([])
    texts, groups = set(training.texts), set(training.groups) - {None}
    if found.seen is None and not texts:
        why = f"{found.model} does not record its training texts, and {corpus.name} marks none."
        return [], Tried("leak", why, skipped=True)
    known = (
        np.array([corpus.texts[row] in texts for row in found.rows]) if found.seen is None else found.seen[found.rows]
    )
    related = np.array([corpus.groups[row] in groups for row in found.rows]) & ~known
    kinds = {
        "are also among the training texts" if found.seen is None else "are texts that it was trained on": known,
        "share a group with training texts": related,
    }
    findings = []
    for what, leaked in kinds.items():
        if leaked.any():
            share = share_interval(int(leaked.sum()), len(leaked))
            rest = f", and on {found.right[~leaked].mean():.1%} of the others" if not leaked.all() else ""
            findings.append(
                Finding(
                    "leak",
                    "high" if share.mean >= _GRAVE else "medium" if share.mean >= _NOTABLE else "low",
                    f"{'All the' if leaked.all() else 'Some'} scored texts {what}",
                    share,
                    "of the scored texts",
                    f"They are {leaked.sum():,} of {len(leaked):,}. It is right on "
                    f"{found.right[leaked].mean():.1%} of them{rest}.",
                    "Score it on texts that it never saw: drop these from the test rows, or train with some held out.",
                    probe.examples(np.flatnonzero(leaked).tolist(), EXAMPLES),
                )
            )
    among = "the dataset's training rows" if found.seen is None else "the model's training texts"
    said = f"Looked for each scored text among {among}" + ", and for its group" * bool(groups)
    return findings, Tried("leak", f"{said}. One exact copy would show; a reworded one would not.")
