"""The pages under AppTest. What only a browser can show is in test_browser.py."""

import shutil

import pytest
from markdown_it import MarkdownIt
from streamlit.runtime.scriptrunner import RerunData, get_script_run_ctx

import heedmap
from heedmap.core.text.document import Document
from heedmap.pages.explain import page as explain
from heedmap.pages.explain.steps import Steps
from heedmap.pages.widgets.heatmap.what_if import Draft
from heedmap.pages.widgets.text import chart_label, literal
from tests.support.apps import click, finish_jobs, labelled, panels, run, said, shown_text, start
from tests.support.samples import FIXTURES, HARD, TICKETS, pdf_file, word_file

SPEECH = "Tonight we thank our troops and the kids of America. The Soviet Union must choose peace."


@pytest.fixture
def app():
    return start()


def paste(app, text):
    run(app.segmented_control(key="source").set_value("Paste text"))
    return run(app.text_area(key="pasted").set_value(text))


def test_a_page_that_raises_fails_its_test(monkeypatch):
    monkeypatch.setattr(explain, "heatmap", lambda *_: 1 / 0)
    with pytest.raises(AssertionError):
        start()


def test_it_opens_on_an_explained_example(app):
    assert list(panels(app)) == ["sotu-han/attention", "sotu-hwan/attention", "sotu-han/lime", "sotu-tfidf/tfidf"]
    assert all(panel["layers"] and panel["model"] in panel["prediction"] for panel in panels(app).values())
    assert len(app.get("plotly_chart")) == 2
    assert "not proof" in said(app.caption)
    assert "chance" in said(app.markdown)
    assert not app.error


def test_the_fast_panels_are_drawn_before_lime_starts(monkeypatch):
    drawn = []
    monkeypatch.setattr(explain, "heatmap", lambda _, shown, *rest: drawn.append([bool(found) for _, found in shown]))
    start()
    assert (drawn[0], drawn[-1]) == ([True, True, False, True], [True] * 4)


def test_lime_refines_within_its_budget(app):
    run(paste(app, SPEECH).selectbox(key="model").set_value("sotu-tfidf"))
    assert panels(app)["sotu-tfidf/lime"]["diagnostics"].startswith("1,000 samples")
    run(app.slider(key="seconds").set_value(60))
    assert panels(app)["sotu-tfidf/lime"]["diagnostics"].startswith("64,000 samples")


def test_the_class_its_rival_and_the_panels_can_be_chosen(app):
    before = panels(paste(app, SPEECH))["sotu-han/lime"]
    labelled(app.selectbox, "Class to explain").set_value("1946-1989 Cold War")
    run(labelled(app.selectbox, "Rather than").set_value("1790-1860 Early republic"))
    after = panels(app)["sotu-han/lime"]
    assert after["question"] == "Why 1946-1989 Cold War rather than 1790-1860 Early republic?"
    assert after["layers"][0]["words"] != before["layers"][0]["words"]
    run(app.pills[0].set_value(["LIME (lime package)", "Integrated gradients"]))
    assert "completeness error" in panels(app)["sotu-han/gradients"]["diagnostics"]
    assert "5,000 samples" in panels(app)["sotu-han/lime-reference"]["diagnostics"]
    run(labelled(app.selectbox, "Rather than").set_value("1946-1989 Cold War"))
    assert "against itself" in said(app.error)


def test_every_hard_text(app):
    for name, text in HARD.items():
        paste(app, text)
        assert not app.error, name
        if name == "blank":
            assert "no text yet" in said(app.info)
        else:
            assert shown_text(app) == text
            assert all(panel["layers"] for panel in panels(app).values()), name
    assert "knows none of the words" in said(paste(app, HARD["unknown-words"]).warning)
    assert "no words" in said(paste(app, "?!").error)


def test_too_long_a_text_is_refused_before_any_work_and_kept(app, monkeypatch):
    paste(app, "")
    monkeypatch.setattr(Steps, "__init__", None)
    assert "1,000,000 characters" in said(paste(app, "a " * 500_001).error)
    assert len(app.text_area(key="pasted").value) == 1_000_002


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", SPEECH.encode("utf-16")),
        ("a.md", SPEECH.encode()),
        ("a.docx", word_file([SPEECH])),
        ("a.pdf", pdf_file([SPEECH])),
    ],
    ids=["txt", "md", "docx", "pdf"],
)
def test_an_upload_is_still_there_when_read_again(app, name, content):
    run(app.segmented_control(key="source").set_value("Upload a file"))
    assert shown_text(run(app.file_uploader[0].upload(name, content))) == SPEECH
    paste(app, "")
    assert shown_text(run(app.segmented_control(key="source").set_value("Upload a file"))) == SPEECH


def test_a_bad_upload_gets_a_message(app):
    run(app.segmented_control(key="source").set_value("Upload a file"))
    assert "may be a scan" in said(run(app.file_uploader[0].upload("a.pdf", pdf_file([""]))).error)


def test_a_users_own_models_appear_with_their_limits(home):
    shutil.copytree(FIXTURES / "format-1", home / "models")
    (home / "models" / "broken").mkdir()
    (home / "models" / "broken" / "model.json").write_text("{")
    app = start()
    run(paste(app, "Parcel. " * 40).selectbox(key="model").set_value("han"))
    assert list(panels(app)) == ["han/attention", "hwan/attention", "han/lime", "tfidf/tfidf"]
    assert panels(app)["han/attention"]["unread"] == 10
    assert "never read 10 of the 40 words" in said(app.warning)
    assert "broken:" in said(app.warning)


def test_a_flip_is_applied_and_can_be_undone(app):
    run(paste(app, SPEECH).menu_button[0].click("Remove a few words"))
    assert "The label is now" in said(app.markdown)
    run(labelled(app.button, "Reset").click())
    assert "The label is now" not in said(app.markdown)
    run(labelled(app.button, "Undo").click())
    assert "The label is now" in said(app.markdown)


def test_a_flip_goes_on_from_the_users_changes_which_outlast_another_document(app):
    history = paste(app, SPEECH).session_state["histories"][SPEECH]
    history.strike([1])
    run(app.menu_button[0].click("Remove a few words"))
    assert history.current.removed[0] == 1
    assert "The label is now" not in said(paste(app, "Another text.").markdown)
    assert "The label is now" in said(paste(app, SPEECH).markdown)


def test_an_edited_text_is_explained_for_its_own_prediction(app):
    history = paste(app, SPEECH).session_state["histories"][SPEECH]
    history.push(Draft(Document("The Secretary of the Treasury reports a surplus of specie.")))
    panel = panels(run(app))["sotu-han/lime"]
    assert panel["question"].removeprefix("Why ").removesuffix("?") in panel["prediction"]
    assert "The label is now" in said(app.markdown)


def test_a_panel_switched_off_stays_off_for_another_model(app):
    run(paste(app, SPEECH).pills[0].set_value(["LIME", "HAN attention"]))
    assert list(panels(run(app.selectbox(key="model").set_value("sotu-tfidf")))) == [
        "sotu-han/attention",
        "sotu-tfidf/lime",
    ]


def test_the_faithfulness_page_from_empty_to_results():
    heedmap.store(heedmap.train_on_corpus("tfidf", heedmap.read_corpus(TICKETS)), "tickets")
    app = start("from heedmap.pages import faithfulness, navigation; navigation.guarded(faithfulness.show)")
    assert "Nothing is measured" in said(app.info)
    app.number_input(key="documents").set_value(3)
    finish_jobs(click(app, "Measure"))
    assert app.dataframe[0].value["Method"].tolist() == ["HAN attention", "LIME", "Integrated gradients", "random"]
    run(app.selectbox(key="model").set_value("tickets"))
    warnings = said(finish_jobs(click(app, "Measure")).warning)
    assert "Most words are unknown" in warnings
    assert "right dataset" in warnings
    heedmap.store_dataset(heedmap.read_corpus(TICKETS))
    run(run(app).selectbox(key="dataset").set_value("tickets"))
    assert "no test part" in said(finish_jobs(click(app, "Measure")).warning)


@pytest.mark.parametrize(
    "text", [HARD["markup"], HARD["dollars"], "1. `a` ``b [x](y) ![i](j) # _z_ \\", "> www.example.com :red[x] :smile:"]
)
def test_literal_text_holds_no_markup(text):
    opening, inline, _ = MarkdownIt().parse(literal(text))
    assert opening.tag == "p"
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert "".join(token.content for token in inline.children).lstrip("\u2060") == text
    assert not any(
        mark in token.content for token in inline.children if token.type == "text" for mark in ("$", "www.", ":red")
    )
    assert "<" not in chart_label(text)


def test_a_click_on_a_link_during_a_step_of_work_is_followed(monkeypatch):
    explain = Steps._explain

    def interrupted(self, panel, samples, progress):
        explain(self, panel, samples, progress)
        if panel.method == "lime":
            context = get_script_run_ctx()
            guide = next(key for key, each in context.pages_manager.get_pages().items() if "read" in each["page_name"])
            context.script_requests.request_rerun(RerunData(page_script_hash=guide))

    monkeypatch.setattr(Steps, "_explain", interrupted)
    assert "How to read the heatmaps" in said(start().markdown)
