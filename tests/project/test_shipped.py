"""The built-in corpus, the starter models and the wheel."""

import gzip
import json
import shutil
import subprocess
import sys
import zipfile

import pytest

import heedmap
from heedmap.benchmarking.results import records
from heedmap.core.model.training_set import TrainingSet
from heedmap.core.text.document import Document
from heedmap.models import FAMILIES
from heedmap.workspace.models import STARTERS
from scripts import ship_results
from tests.support.samples import planted_corpus
from tests.support.source import ROOT


def test_the_corpus_is_split_by_address():
    corpus = heedmap.read_corpus("sotu")
    training, test = corpus.training_part(), corpus.test_part()
    assert not set(training.groups) & set(test.groups)
    assert not set(training.texts) & set(test.texts)
    assert len(set(test.labels)) == 5
    assert all(300 <= len(Document(text).tokens) <= 600 for text in corpus.texts)


@pytest.mark.parametrize(("family", "least"), [("tfidf", 0.90), ("han", 0.85), ("hwan", 0.85), ("heed", 0.90)])
@pytest.mark.slow
def test_a_starter_scores_what_its_card_says(starter, passages, family, least):
    model, training = starter(family), heedmap.read_corpus("sotu").training_part()
    accuracy = (model.predict(passages.texts) == passages.labels).mean()
    assert accuracy == pytest.approx(model.card.scores["test_accuracy"], abs=0.002)
    assert accuracy >= least
    assert model.card.fingerprint == TrainingSet.of(training.texts, training.labels).fingerprint()
    assert model.settings == model.settings_type()


def test_the_starters_fit_in_20_mb():
    assert sum(path.stat().st_size for path in STARTERS.glob("*/*")) <= 20_000_000


@pytest.mark.slow
def test_the_wheel_holds_everything_under_one_name(tmp_path):
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        symlinks=True,
        ignore=shutil.ignore_patterns(".*", "build", "__pycache__", "*.egg-info"),
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "site")
    expected = {
        f"heedmap/{path.relative_to(source).as_posix().removeprefix('heedmap/')}"
        for folder in ("heedmap", "core", "data", "models", "pages")
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    assert packed == expected
    script = (
        "import heedmap; print(heedmap.stored_model('sotu-tfidf').folder, heedmap.load('sotu-tfidf').predict(['a']))"
    )
    assert str(tmp_path / "site") in subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path / "site", text=True
    )


def test_help_and_the_model_list_import_nothing_heavy():
    script = f"""
import sys, heedmap.cli, heedmap.models
[heedmap.models.model_class(family) for family in {list(FAMILIES)}]
print(*{{"torch", "streamlit", "sklearn", "scipy", "gensim", "lime", "pandas"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.slow
def test_shipping_adds_the_missing_rows_and_keeps_the_others(tmp_path, monkeypatch, request, capsys):
    def ship(models, *flags):
        study = ship_results.Study("Toy", "", [ship_results.plan(["toy"], models, folds=1)])
        monkeypatch.setattr(ship_results, "STUDIES", {records.SHIPPED: study})
        monkeypatch.setattr(sys, "argv", ["", str(tmp_path), *flags])
        monkeypatch.setenv("HEEDMAP_HOME", str(tmp_path / "-".join(models)))
        ship_results.main()
        return {row.model: row.results for row in heedmap.stored_benchmark().rows}

    rows = (json.dumps({"text": text, "label": label}) for text, label in zip(*planted_corpus(60), strict=True))
    (tmp_path / "toy.jsonl.gz").write_bytes(gzip.compress("\n".join(rows).encode()))
    monkeypatch.setattr(records, "SHIPPED_FILE", tmp_path / "shipped.json.gz")
    monkeypatch.setattr(ship_results.results_page, "PAGE", tmp_path / "results.md")
    records.SHIPPED_FILE.write_bytes(records.packed([]))
    records.shipped_runs.cache_clear()
    request.addfinalizer(records.shipped_runs.cache_clear)
    first = ship(["bow"])
    capsys.readouterr()
    assert ship(["bow", "han", "tfidf"], "--no-run") == first | {"han": [], "tfidf": []}
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["tfidf", "han"]
    second = ship(["bow", "tfidf"])
    assert (second["bow"], len(second["bow"]), len(second["tfidf"])) == (first["bow"], 1, 1)
