"""The docs' examples run, their links lead somewhere, and their results are the shipped ones."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import joblib
import pytest

import heedmap
from scripts import results_page
from tests.support.own_models import LABELS, REVIEWS, pipeline
from tests.support.samples import mail_corpus
from tests.support.shell import status_of
from tests.support.source import FOLDERS, ROOT


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def newsgroups(home):
    heedmap.store_dataset(mail_corpus(), "20ng")  # stands in for the download


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/several-labels.md", "docs/tutorial.md"])
def test_the_python_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/cli.md", "docs/tutorial.md"])
def test_the_commands_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    corpus = mail_corpus()
    rows = map('"{}",{},{}\n'.format, corpus.texts, corpus.labels, corpus.splits)
    (tmp_path / "tickets.csv").write_text("text,label,split\n" + "".join(rows))
    (tmp_path / "letter.txt").write_text("The parcel is late.")
    for line in "".join(blocks(page, "sh")).splitlines():
        assert status_of(*shlex.split(line)[1:]) == 0, line


@pytest.mark.slow
def test_the_readme_audits_a_pipeline(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    joblib.dump(pipeline(), "pipe.joblib")
    (tmp_path / "tickets.csv").write_text("text,label\n" + "".join(map("{},{}\n".format, REVIEWS, LABELS)))
    *commands, serve = next(each for each in blocks("README.md", "sh") if "pipe.joblib" in each).splitlines()
    for line in commands:
        assert status_of(*shlex.split(line, comments=True)[1:]) == 0, line
    assert (len(commands), serve.split()[1]) == (4, "serve")


@pytest.mark.slow
def test_a_model_and_a_method_take_one_file_and_one_line_each(tmp_path):
    for folder in (*FOLDERS, "tests", "scripts", "benchmarks", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for code in blocks("docs/contributing.md", "python"):
        (tmp_path / code.split()[1]).write_text(code)
    page = (ROOT / "docs/contributing.md").read_text("utf-8")
    for table, file, line in re.findall(r"Add to `(\w+)` in `(.+?)`.*\n\n(.+)", page):
        (tmp_path / file).write_text((tmp_path / file).read_text().replace(f"{table} = {{", f"{table} = {{\n{line}"))

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        ended = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, text=True, capture_output=True
        )
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    # With its own settings, it has no paper's preset and no shipped result.
    model = tmp_path / "models/classical/presence.py"
    model.write_text(model.read_text() + "\n    settings_type = type('Own', (TermSettings,), {'presets': {}})\n")
    chosen = "presence or shipped_results or the_presets or nothing_public or page_of_results"
    run("-m", "tests.support.interface")
    assert " passed" in run("-m", "pytest", "tests/models", "tests/heedmap", "tests/project", "-k", chosen)
    script = """
from tests.support.apps import *; from tests.support.samples import *
heedmap.store(heedmap.train("presence", *planted_corpus()), "new")
given = {"source": "Paste text", "pasted": "A parcel. Bamon.", "show": ["Occlusion"]}
print(*panels(page("explain", model="new", seconds=0, **given)))
print(heedmap.explain(heedmap.load("new"), "Bamon. The parcel. Detis.", "occlusion").top_sentences(1)[0].text)"""
    panels, sentence = run("-c", script).splitlines()
    assert ("new/occlusion" in panels, sentence) == (True, "The parcel.")


def test_the_scripts_that_the_docs_name_exist():
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    named = re.findall(r"-m ((?:benchmarks|scripts|tests)[\w.]+)", pages)
    assert named
    assert [name for name in named if not (ROOT / f"{name.replace('.', '/')}.py").exists()] == []


def test_the_page_of_results_is_made_from_the_shipped_file():
    assert results_page.PAGE.read_text("utf-8") == results_page.page()


def test_every_local_link_has_a_target():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            file = page.parent / (target or page.name)
            assert file.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], page.name
