"""Where tare keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    chosen = os.environ.get("TARE_CACHE_DIR")
    return (Path(chosen) if chosen else platformdirs.user_cache_path("tare")).absolute()
