"""Labelled texts, however they were stored."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields, replace
from typing import Literal
from unicodedata import normalize

from heedmap.core.errors import listing

Split = Literal["train", "test"] | None
Rationale = list[tuple[int, int]]

# Heedmap holds out its own validation part, so a file's is training material.
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "validation", "valid", "val", "dev"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(repr=False)
class Corpus:
    """The lists run in step, one entry a text."""

    name: str
    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    groups: list[str | None] = field(default_factory=list)  # rows of one group never straddle a split
    ids: list[str] = field(default_factory=list)
    rationales: list[Rationale] = field(default_factory=list)  # character spans that people gave as reasons
    left_out: Counter[str] = field(default_factory=Counter)  # rows or files, by reason
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}: {len(self):,} texts, {len(set(self.labels)):,} classes>"

    def add(
        self, id: str, text: str, label: str, split: Split, group: str | None = None, rationale: Rationale | None = None
    ) -> None:
        if not text.strip() or not label:
            self.left_out["no text" if label else "no label"] += 1
            return
        self.texts.append(text)
        self.labels.append(label)
        self.splits.append(split)
        self.groups.append(group)
        self.ids.append(id)
        self.rationales.append(rationale or [])

    def select(self, rows: list[int]) -> "Corpus":
        columns = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        chosen = {name: [column[row] for row in rows] for name, column in columns.items() if isinstance(column, list)}
        return replace(self, **chosen)  # type: ignore[arg-type]

    def training_part(self) -> "Corpus":
        """Every row that is not marked as test."""
        return self.select([row for row, split in enumerate(self.splits) if split != "test"])

    def test_part(self) -> "Corpus":
        return self.select([row for row, split in enumerate(self.splits) if split == "test"])

    def notices(self) -> list[str]:
        left_out = [f"Left out of {self.name}, {why}: {count:,}." for why, count in self.left_out.items()]
        spellings = defaultdict(list)
        for label in dict.fromkeys(self.labels):
            spellings[" ".join(normalize("NFKC", label).casefold().split()).rstrip(".")].append(repr(label))
        alike = [
            f"The labels {listing(names)} look alike but count as different classes. If they are one, respell them."
            for names in spellings.values()
            if len(names) > 1
        ]
        return [*left_out, *alike, *self.warnings]
