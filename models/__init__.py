"""The table of model families. A family's module is imported only when it is asked for."""

from importlib import import_module

from heedmap.core.classifier import Model
from heedmap.core.errors import unknown_name

FAMILIES = {
    "tfidf": "tfidf.TfidfClassifier",
    "han": "han.HanClassifier",
    "hwan": "hwan.HwanClassifier",
}


def model_class(family: str) -> type[Model]:
    if not isinstance(family, str) or family not in FAMILIES:
        raise unknown_name("model", family, FAMILIES)
    module, _, name = FAMILIES[family].rpartition(".")
    found: type[Model] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
