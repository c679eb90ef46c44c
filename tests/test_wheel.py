"""tare as a stranger gets it: built, installed elsewhere, and run outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from tare.environments import cache_folder
from tare.gateway import Reply
from tare.isolation import isolate
from tests.frameworks.planted import TINY_FLAGS
from tests.replay.shop import provider

ROOT = Path(__file__).parents[1]
APP = """
import httpx2, os
ask = {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": "Hello?"}]}
httpx2.post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json=ask).raise_for_status()
"""


def uv(*arguments):
    env = {**os.environ, "UV_CACHE_DIR": str(cache_folder() / "downloads/uv")}
    subprocess.run([find_uv_bin(), "--quiet", *arguments], env=env, check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--python", sys.executable, "--out-dir", folder, ROOT)  # by way of the sdist
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_tracked_file_of_the_package(wheel):
    tracked = subprocess.check_output(
        ["git", "ls-files", "-z", "tare"], cwd=ROOT / "src", text=True
    )
    with zipfile.ZipFile(wheel) as archive:
        assert set(tracked.split("\0")[:-1]) - set(archive.namelist()) == set()


@pytest.mark.field
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_does_each_job_and_then_needs_no_network(wheel, source, tmp_path):
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    package = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    uv("pip", "install", "--python", venv, "--constraints", ROOT / "requirements.txt", package)

    def tare(*arguments, env):
        argv = [venv / "bin/tare", *map(str, arguments)]
        run = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return run.stdout

    for kind, path in (("adapter", "mine"), ("scenarios", "own.toml"), ("saver", "cut.toml")):
        tare("init", kind, path, env=os.environ)
    jobs = [
        ["frameworks", "--only=ruflo", "--adapter=mine", "--trials=1", "--out=f.json", *TINY_FLAGS],
        ["tokens", "--sample", "--scenarios=own.toml", "--with=rtk", "--with=cut.toml", "--out=t"],
        ["audit", ROOT / "tests/audit/inputs/code-mode", "--with=rtk", "--out=a.json"],
        ["replay", "app.tare", "--", venv / "bin/python", "-c", APP],
    ]
    with provider(lambda request: Reply("Hello.")):
        tare("record", "--out=app.tare", *jobs[-1][2:], env=os.environ)
    for job in jobs:
        tare(*job, env=os.environ)
    if sys.platform == "linux":  # only there does a trial have its sandbox
        said = tare("trial", "--sample", "--what-if=effort=low", "--dry-run", env=os.environ)
        assert "4 of 4 tasks" in said
    with isolate() as offline:
        env = {**offline.env(), "TARE_CACHE_DIR": str(cache_folder())}
        for job in jobs:
            tare(*job, env=env)
        assert "ruflo" in tare("report", "f.json", env=env)
        assert "rtk" in tare("report", "t/baseline.json", "t/stack.json", env=env)
        assert "ready" in tare("doctor", env=env)
        assert not offline.call_outs
    assert {x["status"] for x in json.loads((tmp_path / "f.json").read_text())["results"]} == {"ok"}
