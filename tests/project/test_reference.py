"""Every public name says what it takes and gives, and its example runs."""

import inspect
import warnings

import pytest

import heedmap
from scripts import reference_page
from tests.support.samples import noisy_corpus

PUBLIC = dict(reference_page.public())


def test_the_page_is_made_from_the_docstrings():
    assert reference_page.PAGE.read_text("utf-8") == reference_page.page(), "Run: python -m scripts.reference_page"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_names_what_there_is(name):
    value, found = PUBLIC[name], reference_page.sections(PUBLIC[name])
    assert found[""]
    assert found["Example"]
    if inspect.isfunction(value):
        signature = inspect.signature(value)
        assert list(reference_page.described(found.get("Args", ""))) == list(signature.parameters)
        assert ("Returns" in found) == (signature.return_annotation is not None)
    else:
        for attribute in reference_page.described(found.get("Attributes", "")):
            declared = hasattr(value, attribute) or attribute in getattr(value, "__dataclass_fields__", ())
            assert declared or f"self.{attribute} =" in inspect.getsource(value), attribute


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_an_example_runs(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("heedmap.workspace.datasets.read_published", lambda *_: noisy_corpus())  # no download
    example = reference_page.sections(PUBLIC[name])["Example"]
    started = reference_page.JOB_PREAMBLE * ("job." in example)
    try:
        with warnings.catch_warnings():
            exec("\n".join([reference_page.PREAMBLE, started, example]), {})
    finally:
        for job in heedmap.jobs.all_jobs():
            heedmap.jobs.cancel(job.id)
