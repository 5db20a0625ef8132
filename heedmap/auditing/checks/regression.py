"""Where a model is worse than its baseline, on the same rows."""

from dataclasses import replace

import numpy as np

from heedmap.auditing.checks import slices
from heedmap.auditing.checks.cues import LEAST_CHANGE, TriedCue
from heedmap.auditing.findings import EXAMPLES, Finding, Tried
from heedmap.auditing.probe import Probe
from heedmap.core.arrays import Mask
from heedmap.core.stats.intervals import Z_95, paired_difference
from heedmap.core.stats.tests import SIGNIFICANT, holm, sign_test
from heedmap.evaluating.evaluation import Evaluation

_GRAVE = 0.02  # of accuracy, at the interval's lower end


def check(probe: Probe, baseline: Evaluation) -> tuple[list[Finding], Tried]:
    """Half of the risk of a false alarm goes to the whole, and half to all the groups together."""
    found = probe.found
    lost, won = baseline.right & ~found.right, found.right & ~baseline.right
    groups = {f"labelled {label}": found.labelled[:, number] for number, label in enumerate(found.classes)}
    for column in slices.columns(found)[0]:
        groups |= {description: column.group == number for number, description in enumerate(column.descriptions)}
    groups = {name: members for name, members in groups.items() if members.sum() >= slices.FEWEST_TEXTS}

    def p_value(members: Mask) -> float:
        return sign_test(int(lost[members].sum()), int(won[members].sum()))

    whole, fall = np.ones(len(lost), bool), lost.mean() - won.mean()
    overall = [_finding(probe, baseline, "", whole)] * (p_value(whole) < SIGNIFICANT / 2)
    corrected = zip(groups.items(), holm(list(map(p_value, groups.values()))), strict=True)
    worse = [_finding(probe, baseline, *group) for group, p in corrected if p < SIGNIFICANT / 2]
    # Beside an overall fall, a group is news only if it fell further.
    worse = sorted((each for each in worse if not overall or each.size.low > fall), key=lambda each: -each.size.low)
    visible = max(Z_95 * np.sqrt((lost | won).sum()), 6) / len(lost)
    said = (
        f"Set beside {baseline.model} on the same {len(lost):,} texts, overall and in {len(groups):,} classes and "
        f"groups. Accuracy goes from {baseline.accuracy.mean:.1%} to {found.accuracy.mean:.1%}; a fall of about "
        f"{min(visible, 1):.1%} would show."
    )
    listed = f" The worst {slices.MOST_LISTED} of {len(worse):,} groups are listed." * (len(worse) > slices.MOST_LISTED)
    return overall + worse[: slices.MOST_LISTED], Tried("regression", said + listed)


def _finding(probe: Probe, baseline: Evaluation, group: str, members: Mask) -> Finding:
    found = probe.found
    lost, won = members & baseline.right & ~found.right, members & found.right & ~baseline.right
    fall = paired_difference(int(lost.sum()), int(won.sum()), int(members.sum()))
    examples = probe.examples(np.flatnonzero(lost).tolist(), EXAMPLES)
    return Finding(
        "regression",
        "high" if fall.low >= _GRAVE else "medium",
        f"It is worse than {baseline.model}" + f" on texts {group}" * bool(group),
        fall,
        "of accuracy is lost",
        f"On {members.sum():,} texts, accuracy falls from {baseline.right[members].mean():.1%} to "
        f"{found.right[members].mean():.1%}. Only {baseline.model} is right on {lost.sum():,}, and only {found.model} "
        f"on {won.sum():,}.",
        f"Keep {baseline.model}, unless its lead came from a shortcut or a leak.",
        [replace(each, becomes=each.label) for each in examples],
        group,
    )


def new_shortcuts(now: list[TriedCue], before: list[TriedCue], baseline: str) -> list[Finding]:
    """The baseline must be clearly less swayed: a cue that it only just fails to prove is not new."""
    old = {(each.cue.text, each.cue.label): each for each in before}
    findings = []
    for each in now:
        was = old.get((each.cue.text, each.cue.label))
        if each.alarming and was and not was.proven and each.inserted.share.low > was.inserted.share.high:
            evidence = (
                f"{each.effect} With {baseline}, inserting it changed {was.inserted.changed:,} of "
                f"{was.inserted.texts:,}."
            )
            title = f"Going by {each.name} is new since {baseline}"
            findings.append(replace(each.finding, kind="regression", title=title, evidence=evidence))
    return findings


def shortcuts_gone(now: list[TriedCue], before: list[TriedCue], baseline: str) -> list[str]:
    new = {(each.cue.text, each.cue.label): each for each in now}
    return [
        f"It no longer goes by {was.name}: inserting that changes {each.inserted.changed:,} of {each.inserted.texts:,} "
        f"predictions, against {was.inserted.changed:,} of {was.inserted.texts:,} for {baseline}."
        for was in before
        if was.inserted.proves
        and (each := new.get((was.cue.text, was.cue.label)))
        and not each.proven
        and each.inserted.excess < LEAST_CHANGE
        and each.inserted.share.high < was.inserted.share.low  # a few texts may just fail to show it
    ]
