"""Devices and systems that the tests do not run on, each simulated by what its library is known to do."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import heedmap
from heedmap.cli import main
from heedmap.core.system import processes, storage
from heedmap.core.system.devices import choose_device, machine_fault
from heedmap.jobs.record import Job, read_state
from heedmap.models import model_class
from heedmap.workspace.models import import_packed, packed_model


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)


def test_on_a_mac_auto_keeps_hans_and_pages_on_the_cpu(mac, monkeypatch):
    assert [model_class(each)().device for each in ("han", "hwan", "heed", "bert")] == ["cpu", "cpu", "cpu", "mps"]
    assert model_class("han")(device="mps").device == "mps"
    monkeypatch.setenv("HEEDMAP_DEVICE", "mps")
    with ThreadPoolExecutor(1) as page:
        assert page.submit(model_class("bert")).result().device == "cpu"
        assert page.submit(model_class("bert").device_for, "auto").result() == "mps"  # where its job will run


def test_the_operator_says_what_auto_is(mac, monkeypatch, capsys):
    monkeypatch.setenv("HEEDMAP_DEVICE", "gpu")
    with pytest.raises(heedmap.HeedmapError, match="HEEDMAP_DEVICE cannot be 'gpu'"):
        model_class("bert")()
    monkeypatch.setattr("heedmap.server.launcher.launch", lambda *_, **__: print(model_class("bert")().device))
    for device in ("cpu", "cuda"):
        with pytest.raises(SystemExit):
            main(["serve", "--device", device])
    printed = capsys.readouterr()
    assert (printed.out, "finds no CUDA device" in printed.err) == ("cpu\n", True)
    assert processes.child_environment()["HEEDMAP_DEVICE"] == "cpu"


@pytest.mark.parametrize(
    ("card", "builds", "runs"),
    [
        ((6, 1), "sm_75 sm_80 sm_120 compute_120", False),
        ((8, 9), "sm_75 sm_86 sm_90a", True),
        ((12, 0), "sm_75 sm_90", False),
        ((12, 0), "sm_75 compute_90", True),
        ((12, 1), "sm_120", True),
    ],
)
def test_a_card_that_torch_was_not_built_for_leaves_auto_on_the_cpu(monkeypatch, recwarn, card, builds, runs):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: card)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "card")
    monkeypatch.setattr(torch.cuda, "get_arch_list", builds.split)
    assert choose_device("auto", can_use_gpu=True) == ("cuda" if runs else "cpu")
    assert any("Heedmap uses the CPU" in str(each.message) for each in recwarn) != runs
    if not runs:
        with pytest.raises(heedmap.HeedmapError, match=r"was not built for the card.*device cpu"):
            choose_device("cuda", can_use_gpu=True)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB"), "GPU ran out of memory.*cpu"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`"), "GPU ran out of memory"),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"), "GPU ran out of memory"),
        (RuntimeError("CUDA error: no kernel image is available for execution on the device"), "GPU failed.*cpu"),
        (MemoryError(), "^Memory ran out"),
        (RuntimeError("size mismatch for weight"), "does not hold a readable Heedmap model"),
    ],
)
def test_a_full_or_failing_device_is_not_a_damaged_model(monkeypatch, error, message):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(torch.nn.Module, "to", fail)
    for load in (lambda: heedmap.load("sotu-han"), lambda: import_packed(io.BytesIO(packed_model("sotu-han")), "a")):
        with pytest.raises(heedmap.HeedmapError, match=message):
            load()


def test_torchs_own_refusal_of_memory_is_known():
    with pytest.raises(RuntimeError) as raised:
        torch.empty(2**60, dtype=torch.uint8)
    assert machine_fault(raised.value).cause == "Memory ran out."


@pytest.fixture
def held(monkeypatch):
    """`held(name, times)` has that method of a path refuse so often, as Windows does while a file is open."""
    monkeypatch.setattr(storage, "_PAUSES", [0] * 5)

    def hold(name, times):
        real, left = getattr(Path, name), iter(range(times))

        def refusing(path, *arguments, **options):
            if path.exists() and next(left, None) is not None:
                raise PermissionError(13, "Access is denied")
            return real(path, *arguments, **options)

        monkeypatch.setattr(Path, name, refusing)

    return hold


def test_a_file_that_a_reader_holds_is_waited_for(held, toy):
    heedmap.store(model := toy("tfidf"), "mine")
    first = heedmap.stored_model("mine").revision
    held("replace", 3)
    heedmap.store(model, "mine", overwrite=True)
    held("rename", 3)
    heedmap.rename_model("mine", "ours")
    assert (second := heedmap.stored_model("ours").revision) != first
    held("replace", 6)
    with pytest.raises(heedmap.HeedmapError, match="Access is denied"):
        heedmap.store(model, "ours", overwrite=True)
    assert heedmap.stored_model("ours").revision == second
    held("unlink", 6)  # the old weights stay behind, which spoils no save
    heedmap.store(model, "ours", overwrite=True)
    held("unlink", 3)
    heedmap.delete_model("ours")
    assert all(each.starter for each in heedmap.stored_models()[0])


@pytest.fixture
def job():
    (job := Job("0", "train", "title", "training", "key", ".")).folder.mkdir(parents=True)
    job.save()
    return job


def test_a_job_that_is_being_saved_is_waited_for(job, held, monkeypatch):
    held("read_bytes", 3)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert read_state(job.id) == job


def test_a_log_is_in_utf8_whatever_the_code_page(job, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    with job.log_file.open("wb") as log:
        command = [sys.executable, "-c", f"print({'Łódź 好 é'!a})"]
        subprocess.run(command, stdout=log, env=processes.child_environment(), check=True)
    assert job.log() == f"Łódź 好 é{os.linesep}"


def test_a_job_gets_a_hidden_console(monkeypatch):
    for name, flag in {
        "DETACHED_PROCESS": 0x8,
        "CREATE_NEW_PROCESS_GROUP": 0x200,
        "CREATE_NO_WINDOW": 0x8000000,
    }.items():
        monkeypatch.setattr(subprocess, name, flag, raising=False)
    assert processes.detached()["creationflags"] == 0x8000200
