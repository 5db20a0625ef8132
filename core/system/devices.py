"""Where a model runs."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

from heedmap.core.errors import HeedmapError, unknown_name

DEVICES = ("auto", "cpu", "cuda", "mps")


def choose_device(wanted: str, *, can_use_gpu: bool) -> str:
    """`auto` is CUDA, else Apple's MPS, else the CPU. Asking for a GPU that is missing is an error for any model."""
    if wanted not in DEVICES:
        raise unknown_name("device", wanted, DEVICES)
    if wanted == "cpu" or (wanted == "auto" and not can_use_gpu):
        return "cpu"
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(name for name, is_there in present.items() if is_there)
    if not present[wanted]:
        kind = wanted.upper()
        raise HeedmapError(
            f"{kind} was asked for, but torch {torch.__version__} finds no {kind} device.",
            f"Use the device cpu or auto, or install a {kind} build of torch.",
        )
    return wanted if can_use_gpu else "cpu"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe(device: str) -> str:
    """Its name and memory."""
    if device == "cpu":
        import psutil

        name = platform.processor() or platform.machine()
        with suppress(OSError, IndexError):
            name = re.findall(r"model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text())[0]
        return f"{name} CPU, {usable_cores()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB"
    import torch

    if device == "mps":
        return f"Apple GPU, {torch.mps.recommended_max_memory() / 1e9:.0f} GB"
    card = torch.cuda.get_device_properties()
    return f"{card.name}, {card.total_memory / 1e9:.0f} GB"


def warm_up(device: str) -> None:
    """Pays for what torch loads on first use, so that a timing does not."""
    import torch

    layer = torch.nn.GRU(2, 2).to(device)
    total = layer(torch.ones(2, 1, 2, device=device))[0].sum()
    total.backward()
    torch.optim.Adam(layer.parameters()).step()
    total.item()


def take_peak_gpu_bytes() -> int:
    """The most that tensors have taken of the CUDA device since the last call."""
    import torch

    peak = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return peak
