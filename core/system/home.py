"""Where the workspace is."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    return Path(os.environ.get("HEEDMAP_HOME") or platformdirs.user_data_dir("heedmap")).expanduser().absolute()
