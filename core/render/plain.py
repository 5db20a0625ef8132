"""Results as JSON can hold them."""

from typing import Any

from heedmap.core.model.task import LabelSet
from heedmap.core.stats.intervals import Estimate


def plain(value: Any) -> Any:
    """An estimate keeps the names of its three numbers."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return list(map(plain, value)) if isinstance(value, list | LabelSet) else value


def with_estimates(saved: dict[str, Any]) -> dict[str, Any]:
    """The inverse, for a row whose only nested values are estimates."""
    return {name: Estimate(**value) if isinstance(value, dict) else value for name, value in saved.items()}
