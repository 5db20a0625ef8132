"""A classifier behind a URL, in a plain shape, Hugging Face's or MLflow's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from heedmap.core.errors import HeedmapError
from heedmap.core.model.capabilities import Metered
from heedmap.core.model.training_set import MAX_CLASSES, Label
from heedmap.models.external.answers import Answer, answers_in
from heedmap.models.external.outside import Declared, OutsideClassifier
from heedmap.models.external.remote.client import Client, Refused, check_key_variable, check_url
from heedmap.models.external.settings import EndpointSettings, RemoteSettings, Shape

SettingsT = TypeVar("SettingsT", bound=RemoteSettings)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class RemoteClassifier(OutsideClassifier[SettingsT], Metered):
    @classmethod
    def at(cls, url: str, settings: SettingsT) -> Self:
        check_url(url)
        check_key_variable(settings.key_env)
        model, parts = cls(settings), urlsplit(url)
        model.source, model.name = url, parts.netloc
        if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
            model.card.notices.append("Its URL is not https, so texts and any key travel unencrypted.")
        return model

    @property
    def destination(self) -> str:
        return urlsplit(self.source).netloc

    @cached_property
    def _client(self) -> Client:
        return Client(self.source, self.settings.key_env, self.settings.timeout)


class EndpointClassifier(RemoteClassifier[EndpointSettings]):
    family = "endpoint"
    title = "Endpoint"
    summary = "A classifier behind a URL."
    settings_type = EndpointSettings

    @classmethod
    def of(cls, url: str, classes: Sequence[Label] | None, settings: EndpointSettings) -> Self:
        """The shapes are tried in turn, and the one that the server takes is kept."""
        refusals: dict[str, Refused] = {}
        for shape in _shapes(url, settings):
            # Hugging Face documents one text a request, and some of its servers take a list of two for a pair.
            shaped = replace(settings, shape=shape, batch=1 if shape == "huggingface" else settings.batch)
            try:
                return cls.at(url, shaped).tried(Declared(), classes)
            except Refused as error:
                refusals[shape] = error
        first = next(iter(refusals.values()))
        raise HeedmapError(first.cause, f"It was asked in the shape {' and then '.join(refusals)}. {first.cure.python}")

    def _ask(self, texts: list[str]) -> list[Answer]:
        return answers_in(self._client.post(self._request(texts)), len(texts))

    def _request(self, texts: list[str]) -> dict[str, Any]:
        shape, column = self.settings.shape, self.settings.column
        if shape == "huggingface":
            sigmoid = {"function_to_apply": "sigmoid"} if self.settings.multi_label else {}
            return {"inputs": texts[0], "parameters": {"top_k": MAX_CLASSES, **sigmoid}}
        if shape == "mlflow" and column:
            return {"dataframe_split": {"columns": [column], "data": [[text] for text in texts]}}
        return {"inputs" if shape == "mlflow" else "texts": texts}


def _shapes(url: str, settings: EndpointSettings) -> list[Shape]:
    if settings.shape != "auto":
        return [settings.shape]
    if settings.column or urlsplit(url).path.rstrip("/").endswith("/invocations"):
        return ["mlflow"]
    return ["huggingface"] if "huggingface" in urlsplit(url).netloc else ["plain", "huggingface"]
