"""Results as JSON can hold them."""

from typing import Any


def plain(value: Any) -> Any:
    """An estimate keeps the names of its three numbers."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value
