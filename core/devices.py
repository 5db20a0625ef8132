"""Where a model runs."""

from heedmap.core.errors import HeedmapError, unknown_name

DEVICES = ("auto", "cpu", "cuda")


def choose_device(wanted: str, *, can_use_gpu: bool) -> str:
    """`cpu` or `cuda`. Asking for CUDA where there is none is an error, whatever the model."""
    if wanted not in DEVICES:
        raise unknown_name("device", wanted, DEVICES)
    if wanted == "cpu" or (wanted == "auto" and not can_use_gpu):
        return "cpu"
    import torch

    available = torch.cuda.is_available()
    if wanted == "cuda" and not available:
        raise HeedmapError(
            f"CUDA was asked for, but torch {torch.__version__} finds no CUDA device. "
            "Use the device cpu or auto, or install a CUDA build of torch."
        )
    return "cuda" if available and can_use_gpu else "cpu"
