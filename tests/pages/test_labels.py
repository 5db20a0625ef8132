"""The label editor, the queue and the versions on the pages."""

import pytest

import heedmap
from heedmap.models.transformer.settings import MULTILINGUAL
from tests.support.apps import click, labelled, page, run, said, upload
from tests.support.samples import TICKETS, tagged_corpus
from tests.support.tables import WAITING, stored_table, stored_tags


@pytest.fixture
def tickets(tmp_path):
    name = stored_table(tmp_path, split=True)
    heedmap.store(heedmap.train_on_corpus("tfidf", heedmap.read_corpus(name)), "first")
    return name


def starting(app, start):
    return next(each for each in app.button if each.label.startswith(start))


@pytest.mark.slow
def test_mistakes_are_filtered_and_mended_and_a_stale_tab_overrules_nothing(tickets):
    def opened():
        app = page("evaluate", model="first")
        run(labelled(app.selectbox, "Filter by").select("Vendor"))
        assert "Vendor: Careless" in said(app.markdown).replace("` ", "").replace(" `", "")
        return click(app, "Label")

    one, other = opened(), opened()
    run(starting(one, "Keep").click())
    click(other, "Drop the row")
    assert "in another tab" in said(other.toast)
    click(other, "Save as version 2")
    assert heedmap.dataset_log(tickets)[-1].summary == "1 kept"
    versions = page("datasets", dataset=tickets, stored_view="Versions and export")
    click(versions, "Take back: 1 kept")
    assert heedmap.dataset_log(tickets)[-1].undoes == 2


@pytest.mark.slow
def test_the_queue_is_labelled_in_the_same_editor(tickets, encoder, monkeypatch):
    monkeypatch.setattr("heedmap.auditing.label_queue.encoder_for", lambda _: str(encoder / "bert"))
    app = page("datasets", dataset=tickets, stored_view="Label next")
    run(starting(app, "Accept").click())
    click(app, "Save as version 2")
    assert len(heedmap.read_corpus(tickets).unlabelled) == len(WAITING) - 1


def test_train_recommends_by_the_data_and_the_other_encoder_is_one_click(tickets):
    app = page("train", dataset=tickets)
    assert (labelled(app.multiselect, "Models").value, labelled(app.text_input, "Encoder").value) == (
        ["embeddings"],
        MULTILINGUAL,
    )
    assert "MiniLM-L6" in labelled(click(app, "Use the English encoder").text_input, "Encoder").value
    run(labelled(app.selectbox, "Dataset").select("sotu"))
    assert labelled(app.multiselect, "Models").value == ["heed"]
    assert "hwan" in labelled(app.multiselect, "From the papers").options


@pytest.mark.slow
def test_several_labels_are_picked_in_the_queue_and_mended_among_the_errors(tmp_path, encoder, monkeypatch):
    monkeypatch.setattr("heedmap.auditing.label_queue.encoder_for", lambda _: str(encoder / "bert"))
    name = stored_tags(tmp_path)
    heedmap.store(heedmap.train_on_corpus("tfidf", heedmap.read_corpus(name)), "first")
    app = click(page("evaluate", model="first", evaluate_view="Label errors"), "Show 20 more candidates")
    click(run(starting(app, "Accept").click()), "Save as version 2")
    assert heedmap.read_corpus(name).labels[0] == tuple(sorted(tagged_corpus(120)[1][0]))
    app = page("datasets", dataset=name, stored_view="Label next")
    for button in ("billing", "access", "shipping", "access", "Give these", "Give these", "Drop the row"):
        click(app, button)
    click(app, "Save as version 3")
    assert [each.after for each in heedmap.dataset_log(name)[-1].changes] == [("billing", "shipping"), (), None]


@pytest.mark.slow
def test_an_upload_is_multi_label_as_the_file_suggests_or_as_the_user_says():
    def uploaded(name):
        return upload(page("datasets"), name, TICKETS.with_name(name).read_bytes())

    app = uploaded("multi-label.csv")
    assert "20 texts with 3 labels" in said(app.markdown)
    assert "20 texts in 7 classes" in said(run(labelled(app.selectbox, "Multi-label").select("Off")).markdown)
    app = uploaded("multi-label-columns.csv")
    assert "20 texts with 2 labels" in said(run(labelled(app.multiselect, "Label columns").unselect("garden")).markdown)
    assert "Which column holds the label" in said(run(labelled(app.selectbox, "Multi-label").select("Off")).info)
