"""Tiny transformers with random weights, in the folders that real ones come in."""

import string

from tests.support.samples import FILLER, PLANTED

SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}


def _save(folder, kind, auto, tokenizer, **more):
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **SIZES | more
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        getattr(transformers, auto).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tiny_encoder(folder, auto="AutoModel", kind="bert", **more):
    """A BERT that knows the planted corpus's words, and spells others that begin with a to p."""
    from transformers import BertTokenizer

    words = [*FILLER, *PLANTED.values(), "good", "fine", "bad", "awful", "."]
    pieces = [*"acdefghijklmnop", *(f"##{letter}" for letter in string.ascii_lowercase)]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *pieces]
    return _save(folder, kind, auto, BertTokenizer(vocab={each: at for at, each in enumerate(tokens)}), **more)


def tiny_roberta(folder):
    """Byte-level, with a token for each byte."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import RobertaTokenizer

    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    tokenizer = RobertaTokenizer(vocab={each: at for at, each in enumerate(tokens)}, merges=[])
    return _save(folder, "roberta", "AutoModel", tokenizer, max_position_embeddings=514, type_vocab_size=1)


def tiny_encoders(folder):
    """A `bert`, a `longformer` and a `modernbert`, where `samples.quick` looks for them."""
    tiny_encoder(folder / "bert")
    tiny_encoder(folder / "longformer", kind="longformer", attention_window=32, max_position_embeddings=4097)
    marks = {"bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3}
    tiny_encoder(folder / "modernbert", kind="modernbert", num_hidden_layers=2, local_attention=8, **marks)
    return folder
