"""`heedmap serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from heedmap.core.system.devices import choose_device


def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default 8501, or the next free one.")] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    read_only: Annotated[bool, typer.Option("--read-only", help="Let nobody add, train, rename or delete.")] = False,
    allow_folder: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Let browsers name files in this folder.")
    ] = None,
    login: Annotated[bool, typer.Option("--login", help="Ask for Streamlit's OIDC login instead of a token.")] = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Offer this Ray cluster for benchmarks.")] = None,
    url: Annotated[
        str | None, typer.Option(help="Behind a proxy: the address that browsers use, with any path.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="What auto stands for, in pages and jobs: cpu, cuda or mps.")
    ] = None,
) -> None:
    """Open the dashboard. On any address but loopback it asks for a token: HEEDMAP_TOKEN, or one that it prints."""
    from heedmap.pages.navigation import main
    from heedmap.server.launcher import launch

    chosen = {
        "READ_ONLY": read_only,
        "ALLOW_FOLDER": allow_folder,
        "LOGIN": login,
        "RAY": ray,
        "URL": url,
        "DEVICE": device,
    }
    if device:
        choose_device(device, can_use_gpu=False)
    os.environ.update({f"HEEDMAP_{name}": str(value) for name, value in chosen.items() if value})
    launch(main, host, port, open_browser=browser)
