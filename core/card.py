"""What is recorded of how a model came to be."""

from dataclasses import dataclass, field


@dataclass
class Card:
    created: str = ""  # ISO 8601, UTC
    dataset: str | None = None
    fingerprint: str = ""  # of the training texts and labels
    documents: int = 0
    device: str = "cpu"
    seconds: float = 0.0
    seconds_saved: float = 0.0  # what the work that it found cached had once taken
    versions: dict[str, str] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)  # one row an epoch
    learned: dict[str, float] = field(default_factory=dict)  # single fitted numbers worth reporting
    scores: dict[str, float] = field(default_factory=dict)
    job: str | None = None  # that trained it
    stand_in: str = ""  # says what replaces the published encoder, if anything does
    notices: list[str] = field(default_factory=list)
