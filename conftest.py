import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tare.environments import cache_folder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

PRIVATE_PREFIXES = (
    "ANTHROPIC_",
    "CLAUDE",
    "CODEX_",
    "COPILOT_",
    "GEMINI_",
    "OPENAI_",
    "PI_",
    "RTK_",
    "XDG_",
)
PRIVATE_SUFFIXES = ("_API_KEY", "_API_BASE", "_BASE_URL", "AZURE_OPENAI_ENDPOINT")


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    """No test sees the user's HOME, keys or agent settings. Only tare's cache is shared."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TARE_CACHE_DIR", str(cache_folder()))
        patch.setenv("HOME", str(home))
        for name in list(os.environ):
            if name.startswith(PRIVATE_PREFIXES) or name.endswith(PRIVATE_SUFFIXES):
                patch.delenv(name)
        yield home


@pytest.fixture
def tare(tmp_path):
    """Runs the command line as a user would, in a scratch folder."""

    def run(*arguments, cwd=tmp_path, env=None, timeout=900):
        return subprocess.run(
            [sys.executable, "-m", "tare", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    return run
