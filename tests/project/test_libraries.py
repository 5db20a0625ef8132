"""What Heedmap uses of its libraries beyond their promised interfaces. Run these before raising an upper bound."""

import ast
import inspect

import pytest

from tests.support.apps import start
from tests.support.source import ROOT, source_files


@pytest.mark.slow
def test_no_underscored_name_of_a_library_is_used():
    trees = source_files()
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    ours = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    ours |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    used = {node.attr for node in attributes if node.attr.startswith("_") and not node.attr.endswith("__")}
    assert used - ours == {"_asdict", "_fields", "_replace", "_exit"}, "Python documents these four"


@pytest.mark.parametrize("library", ["gensim", "streamlit", "transformers"])
def test_a_library_whose_inside_is_used_has_an_upper_bound(library):
    assert next(line for line in (ROOT / "requirements.txt").read_text().split() if line.startswith(library)).count("<")


def test_gensims_training_steps_take_what_doc2vec_passes():
    from gensim.models import doc2vec_inner

    wanted = {"work", "learn_words", "learn_hidden", "doctag_vectors", "doctags_lockf"}
    for name, more in (("train_document_dbow", set()), ("train_document_dm", {"neu1"})):
        taken = list(inspect.signature(getattr(doc2vec_inner, name)).parameters)
        assert taken[:4] == ["model", "doc_words", "doctag_indexes", "alpha"], f"gensim changed {name}: see doc2vec.py"
        assert wanted | more <= set(taken), f"gensim changed {name}: see _step in models/classical/doc2vec.py"


def test_streamlit_can_still_forget_its_fragments():
    app = start(
        """
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
st.text(callable(getattr(getattr(get_script_run_ctx(), "fragment_storage", None), "clear", None)))"""
    )
    assert app.text[0].value == "True", "Streamlit's fragment_storage.clear is gone: see _switch in pages/navigation.py"


def test_transformers_goes_back_to_the_attention_that_it_chose(toy):
    import heedmap

    config = toy("bert")._pretrained.encoder.model.config
    heedmap.explain(toy("bert"), "The parcel.", "attention")
    assert config._attn_implementation == "sdpa", "the default has changed: see attention in transformer/encoder.py"
