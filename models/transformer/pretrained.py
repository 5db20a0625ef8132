"""Loading a pretrained encoder, and storing it inside a model so that the model needs no download again."""

import hashlib
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file
from torch import nn
from transformers.initialization import no_init_weights

from heedmap.core.arrays import Tensors
from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.system.progress import Progress, Update
from heedmap.models.transformer.encoder import CLASSIFY, Encoder
from heedmap.models.transformer.hub import fetch
from heedmap.models.transformer.windows import Splitter

# Besides the private ones, these could make transformers fetch and run code.
_NOT_KEPT = ("attn_implementation", "experts_implementation", "auto_map", "quantization_config", "custom_pipelines")
_PREFIX = "encoder."
# While it builds a model, transformers swaps functions of torch for the whole process. Two builds that overlap
# would each put back what the other had swapped in.
_BUILDING = threading.Lock()


@dataclass
class Pretrained:
    encoder: Encoder
    splitter: Splitter
    limit: int  # tokens in a window

    @classmethod
    def load(
        cls, source: str, pooling: str, device: str, progress: Progress, adapt: Callable[[Any], Any] | None = None
    ) -> "Pretrained":
        """`adapt` may give another architecture in place of the one loaded."""
        folder = fetch(source, progress)
        progress(Update(f"Loading {source}"))
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = _config(json.loads((folder / "config.json").read_bytes()))
            if pooling == CLASSIFY and config.is_encoder_decoder:
                raise HeedmapError(
                    f"{source} has an encoder and a decoder, and Heedmap reads classifiers of one or the other.",
                    "Wrap it in a function from texts to probabilities, which LIME can explain.",
                )
            with _BUILDING:
                model, report = _auto(pooling).from_pretrained(
                    folder,
                    config=config,
                    dtype=torch.float32,
                    trust_remote_code=False,
                    weights_only=True,
                    output_loading_info=True,
                )
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            splitter = Splitter(tokenizer.backend_tokenizer.to_str(), tokenizer.unk_token_id)
            dense = nn.Identity() if pooling == CLASSIFY else _dense_layers(folder)
        except HeedmapError:
            raise
        except Exception as error:  # transformers raises nearly anything on a folder that it cannot use
            raise HeedmapError(
                f"{source} could not be loaded ({first_line(error)}).",
                "Give a Hugging Face model's id, or a folder with its config.json, weights and tokenizer.",
            ) from error
        _check(
            source,
            model,
            tokenizer,
            [key for key in report["missing_keys"] if pooling == CLASSIFY or "pooler" not in key],
        )
        if model.config.pad_token_id is None:
            model.config.pad_token_id = tokenizer.pad_token_id or 0
        adapted = adapt(model) if adapt else model
        limit = min(positions_of(adapted), tokenizer.model_max_length) if adapted is model else positions_of(adapted)
        found = cls(Encoder(adapted, pooling, dense, device), splitter, limit)
        if pooling != CLASSIFY:
            found.round_weights()
        return found

    def round_weights(self) -> None:
        """They are stored in half precision; rounding now makes a saved model equal to this one."""
        for weight in self.encoder.parameters():
            weight.data = weight.data.clamp(-65_504, 65_504).half().float()
        self.encoder.weights_changed()

    def fingerprint(self) -> str:
        """Equal for encoders that give equal vectors."""
        found = hashlib.sha256(
            f"{self.encoder.pooling} {self.encoder.kind} {self.encoder.model.config.num_attention_heads}".encode()
        )
        for weight in self.encoder.parameters():
            found.update(np.ascontiguousarray(weight.numpy(force=True)).data)
        return found.hexdigest()

    def state(self) -> tuple[dict[str, Any], Tensors]:
        encoder = self.encoder
        dense = [
            [each.in_features, each.out_features] if isinstance(each, nn.Linear) else "tanh"
            for each in encoder.dense.children()
        ]
        config = _plain(json.loads(encoder.model.config.to_json_string(use_diff=False)))
        state = {
            "config": config,
            "pooling": encoder.pooling,
            "dense": dense,
            "limit": self.limit,
            "unknown_id": self.splitter.unknown_id,
        }
        exact = encoder.pooling == CLASSIFY  # somebody else's classifier is kept as it is
        tensors = {
            _PREFIX + name: (value if exact or not value.is_floating_point() else value.half()).numpy(force=True)
            for name, value in encoder.state_dict().items()
        }
        return state, tensors | {"tokenizer": np.frombuffer(self.splitter.tokenizer_json.encode(), np.uint8)}

    @classmethod
    def restore(cls, state: dict[str, Any], tensors: Tensors, device: str) -> "Pretrained":
        transformers.logging.set_verbosity_error()
        with _BUILDING, torch.random.fork_rng(devices=[]), no_init_weights():
            model = _auto(state["pooling"]).from_config(
                _config(state["config"]), dtype=torch.float32, trust_remote_code=False
            )
            dense = nn.Sequential(*(nn.Tanh() if each == "tanh" else nn.Linear(*each) for each in state["dense"]))
        encoder = Encoder(model, state["pooling"], dense, device)
        encoder.load_state_dict({name: torch.tensor(tensors[_PREFIX + name]) for name in encoder.state_dict()})
        return cls(encoder, Splitter(tensors["tokenizer"].tobytes().decode(), state["unknown_id"]), state["limit"])


def first_position(model: Any) -> int:
    """RoBERTa and its kin number their positions from after the padding id."""
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    return 0 if padding is None else int(padding) + 1


def positions_of(model: Any) -> int:
    declared = getattr(model.config, "max_position_embeddings", None) or 0
    return declared - first_position(model) if declared > 0 else 512


def _auto(pooling: str) -> Any:
    return transformers.AutoModelForSequenceClassification if pooling == CLASSIFY else transformers.AutoModel


def _plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _plain(each) for key, each in value.items() if not key.startswith("_") and key not in _NOT_KEPT}


def _config(values: dict[str, Any]) -> Any:
    """Only an architecture that ships with transformers."""
    if values.get("model_type") not in transformers.CONFIG_MAPPING:
        raise ValueError(
            f"transformers does not know the architecture {values.get('model_type')!r}, and no other code is run"
        )
    return transformers.AutoConfig.for_model(**_plain(values))


def _check(source: str, model: Any, tokenizer: Any, missing: list[str]) -> None:
    if missing:
        raise HeedmapError(
            f"{source} lacks trained weights for {sorted(missing)[0]}, so it would answer at random.",
            "To add a classifier, give one that was fine-tuned; to train on an encoder, give it as the encoder "
            "setting.",
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids) or len(tokenizer) > model.get_input_embeddings().num_embeddings:
        raise HeedmapError(f"{source} has no tokenizer that fits it.", "Save the model's own tokenizer in its folder.")


def _dense_layers(folder: Path) -> nn.Sequential:
    """Those that a sentence-transformers model puts after its pooling."""
    layers, listed = nn.Sequential(), folder / "modules.json"
    for module in json.loads(listed.read_bytes()) if listed.exists() else []:
        if module["type"].endswith(".Dense"):
            activation = json.loads((folder / module["path"] / "config.json").read_bytes())["activation_function"]
            if not activation.endswith((".Tanh", ".Identity")):
                raise ValueError(f"its dense layer uses {activation}")
            weights = load_file(folder / module["path"] / "model.safetensors")
            weight = weights["linear.weight"]
            linear = nn.Linear(weight.shape[1], weight.shape[0])
            linear.load_state_dict({"weight": weight, "bias": weights.get("linear.bias", torch.zeros(len(weight)))})
            layers.extend([linear, nn.Tanh()] if activation.endswith(".Tanh") else [linear])
    return layers
