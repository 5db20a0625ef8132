import errno
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import heedmap
from heedmap.core.system import storage
from heedmap.workspace.models import MODELS, stored_models
from tests.support.samples import FIXTURES


@pytest.fixture
def saved(toy):
    return heedmap.store(toy("tfidf", c=2), "mine")


def edit_manifest(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_stored_model_is_found_by_name_and_replaced_only_on_request(saved, toy):
    assert heedmap.load("mine").name == "mine"
    with pytest.raises(heedmap.HeedmapError, match="already"):
        heedmap.store(toy("tfidf", c=3), "mine")
    heedmap.store(toy("tfidf", c=3), "mine", overwrite=True)
    assert heedmap.load("mine").settings.c == 3
    assert len(list(saved.iterdir())) == 2


@pytest.mark.parametrize(
    "name", ["", "..", "../out", "a/b", "a\\b", ".hidden", "a.", "x" * 61, "<b>", "a\n", "SOTU-han"]
)
def test_a_name_cannot_leave_the_workspace_or_hide_a_starter(name):
    with pytest.raises(heedmap.HeedmapError, match=r"cannot be named|starter"):
        MODELS.folder_for(name)


@pytest.mark.parametrize("failing_write", [1, 2])
def test_a_full_disk_keeps_the_earlier_model(saved, toy, monkeypatch, failing_write):
    before, writes = sorted(saved.iterdir()), iter(range(1, 3))

    def fsync(_):
        if next(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(storage.os, "fsync", fsync)
    with pytest.raises(heedmap.HeedmapError, match="No space left"):
        toy("han").save(saved)
    assert sorted(saved.iterdir()) == before
    assert heedmap.load("mine").family == "tfidf"


def test_readers_always_see_a_whole_model_while_two_write(saved, toy):
    models = [toy("tfidf", c=2), toy("tfidf", c=3)]
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(lambda model=model: [model.save(saved) for _ in range(40)]) for model in models]
        for _ in range(80):
            loaded = heedmap.load("mine")
            assert (
                loaded.predict_proba(["parcel"]) == toy("tfidf", c=loaded.settings.c).predict_proba(["parcel"])
            ).all()
        assert all(writer.result() for writer in writers)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_manifest(folder, format_version=99), "Upgrade Heedmap"),
        (lambda folder: edit_manifest(folder, weights={"file": "../x"}), "not its own"),
        (lambda folder: edit_manifest(folder, state={}), "lack 'vocabulary'"),
        (lambda folder: edit_manifest(folder, family="other"), "Unknown model"),
        (lambda folder: (folder / "model.json").write_text("{"), "readable"),
        (lambda folder: (folder / "model.json").write_text("[]"), "readable"),
        (lambda folder: next(folder.glob("*.safetensors")).write_bytes(b"cut"), "checksum"),
        (lambda folder: next(folder.glob("*.safetensors")).unlink(), "No such file"),
        (lambda folder: (folder / "model.json").unlink(), "There is no model 'mine'.*sotu-han"),
    ],
)
def test_damage_is_named_and_hides_no_other_model(saved, damage, message):
    damage(saved)
    with pytest.raises(heedmap.HeedmapError, match=message):
        heedmap.load("mine")
    assert "sotu-han" in [each.name for each in stored_models()[0]]


def test_another_programs_file_is_not_overwritten(toy, tmp_path):
    (tmp_path / "model.json").write_text('{"format": "layers-model"}')
    with pytest.raises(heedmap.HeedmapError, match="another program"):
        toy("tfidf").save(tmp_path)
    assert "layers-model" in (tmp_path / "model.json").read_text()


@pytest.mark.parametrize("family", ["tfidf", "han", "hwan"])
def test_format_1_opens_and_answers_as_when_it_was_written(family):
    """These files stand for users' models: never regenerate them."""
    recorded = json.loads((FIXTURES / "format-1" / "answers.json").read_text())
    model = heedmap.load(FIXTURES / "format-1" / family)
    np.testing.assert_allclose(model.predict_proba(recorded["texts"]), recorded[family], atol=1e-4)
