"""Words and first lines that tell a text's label on their own."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from heedmap.core.model.task import Answer, members

_WORDS_A_CLASS = 3
_FEWEST_TEXTS = 4
_PURE = 0.95  # of the texts with a clue, the share in its class
_COVERING = 0.8  # of a class, the share of texts with the word
_BY_CHANCE = 0.01
_FIRST_LINE = re.compile(r"\s*([^\r\n]{1,200})[\r\n]\s*\S")
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Clue:
    clue: str
    label: str
    in_class: int  # texts of the class that hold it
    elsewhere: int
    class_size: int
    gives_away: bool


def telling_words(by_answer: Mapping[Answer, Counter[str]], sizes: Mapping[str, int], texts: int) -> list[Clue]:
    """For each class, the words that best pick it out by F1. `by_answer` counts the texts that hold each word."""
    everywhere, holding = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for answer, counts in by_answer.items():
        everywhere.update(counts)
        for label in members(answer):
            holding[label].update(counts)
    clues = []
    for label, size in sizes.items():
        scored = ((count / (size + everywhere[word]), word) for word, count in holding[label].items())
        for _, word in heapq.nlargest(_WORDS_A_CLASS, scored):
            inside, outside = holding[label][word], everywhere[word] - holding[label][word]
            # The rate outside matters too: in a class of nearly all texts, any word would look pure.
            rare_outside = outside <= (1 - _PURE) * min(inside, texts - size)
            gives_away = rare_outside and inside >= max(_COVERING * size, _FEWEST_TEXTS)
            if inside > 1 and size < texts and inside / size > 2 * outside / (texts - size):
                clues.append(Clue(word, label, inside, outside, size, gives_away))
    return clues


def telling_lines(distinct: set[tuple[str, Answer]]) -> list[Clue]:
    """First lines, with numbers masked, that several different texts of one class share. The commonest first."""
    sizes = Counter(label for _, answer in distinct for label in members(answer))
    labels_of = defaultdict[str, list[Answer]](list)
    for text, label in distinct:
        if line := _FIRST_LINE.match(text):
            labels_of[_NUMBER.sub("#", line[1].strip())].append(label)
    clues = []
    for opening, labels in labels_of.items():
        if len(labels) >= _FEWEST_TEXTS and (met := Counter(label for each in labels for label in members(each))):
            label, inside = min(met.items(), key=lambda each: (-each[1], sizes[each[0]], each[0]))
            if inside >= _PURE * len(labels) and (sizes[label] / len(distinct)) ** inside < _BY_CHANCE:
                clues.append(Clue(opening, label, inside, len(labels) - inside, sizes[label], gives_away=True))
    return sorted(clues, key=lambda clue: (-clue.in_class, clue.clue))
