"""What tare adds to a run of a trial: `python benchmarks/speed/trial.py [--small]`.

A real trial of rtk, with Claude Code on a scripted provider, and the sample's tasks. Harbor's own
time is left out as far as it can be told apart, so the figure is an upper bound. It is all of a
run outside the agent's and the tests' own phases, plus the cost of the sandbox for each command in
those phases, plus the relay's for each request.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

import httpx2

from tare import api, gateway
from tare.conversation import Usage
from tare.environments import cache_folder
from tare.gateway import Call, ModelRequest, Reply
from tare.gateway.relay import Budget, capped_relay
from tare.provider import Provider
from tare.reporting import Paragraph, Table, show
from tare.results import this_platform
from tare.trial.runner.harbor import SandboxAccess, open_harbor

TARGET_SECONDS = 3.0
STEPS = 20
COMMANDS_IN_PHASES = 9
"""Harbor's calls of the sandbox while Claude Code and the tests run."""
KEY = "tare-dummy-key"


def respond(request: ModelRequest) -> Reply:
    is_working = request.prompt.turn < STEPS
    calls = (Call("Bash", {"command": "true"}),) if is_working else ()
    return Reply("Next.", calls, usage=Usage(100, 0, 0, 10))


def phase_seconds(folder: Path, *phases: str) -> float:
    result = json.loads((folder / "result.json").read_bytes())
    ends = [
        [datetime.fromisoformat(result[x][k]) for k in ("started_at", "finished_at")]
        for x in phases
    ]
    return sum((end - start).total_seconds() for start, end in ends)


def outside_phases(repeats: int) -> dict[str, list[float]]:
    """By arm, the seconds of each run that were not the agent's or the tests'."""
    marks: list[float] = []

    def note(text: str) -> None:
        if " done, " in text:
            marks.append(time.monotonic())

    result = api.trial(sample=True, savers=["rtk"], max_cost=100, repeats=repeats, progress=note)
    folders = sorted(Path().glob(".tare/trial-*/runs/*"))
    seconds: dict[str, list[float]] = {}
    for run, folder, (start, end) in zip(result.runs, folders, pairwise(marks), strict=True):
        own = phase_seconds(folder, "agent_execution", "verifier")
        seconds.setdefault(run.arm, []).append(end - start - own)
    return seconds


def command_seconds() -> float:
    """One command that does nothing, in the sandbox. Harbor's oracle makes at least one such."""
    task = Path("idle")
    for name in ("instruction.md", "task.toml", "environment/Dockerfile", "tests/test.sh"):
        (task / name).parent.mkdir(parents=True, exist_ok=True)
        (task / name).write_text("# nothing\n")
    (task / "solution").mkdir()
    (task / "solution/solve.sh").write_text("#!/bin/bash\n")
    with open_harbor() as harbor:
        for _ in range(2):
            harbor.run(task, {"name": "oracle"}, SandboxAccess(), Path("idle-run"))
    return phase_seconds(Path("idle-run"), "agent_execution") / 2  # an upload, and the script


def request_seconds(url: str) -> float:
    """A whole request of an agent's size through the relay, the provider's time included."""
    said = [{"role": "user", "content": "word " * 20_000}]
    body = {"model": "claude-sonnet-5-5", "max_tokens": 10, "messages": said}
    with (
        capped_relay(Provider(url, KEY), Budget("claude-sonnet-5-5", 100)) as relay,
        relay.run() as run,
        httpx2.Client(headers={"x-api-key": run.key}, trust_env=False) as client,
    ):
        replies = [client.post(f"{relay.url}/v1/messages", json=body) for _ in range(STEPS)]
    return median(x.raise_for_status().elapsed.total_seconds() for x in replies)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    repeats = 1 if parser.parse_args().small else 2
    os.environ["TARE_CACHE_DIR"] = str(cache_folder())
    with (
        tempfile.TemporaryDirectory() as home,
        contextlib.chdir(home),
        gateway.serve(respond) as provider,
    ):
        os.environ.update(HOME=home, ANTHROPIC_BASE_URL=provider.url, ANTHROPIC_API_KEY=KEY)
        around = outside_phases(repeats)
        walls = COMMANDS_IN_PHASES * command_seconds()
        relay = (STEPS + 1) * request_seconds(provider.url)
    totals = {arm: median(seconds) + walls + relay for arm, seconds in around.items()}
    rows = [
        [arm, *(f"{x:.2f}" for x in (median(around[arm]), walls, relay, total))]
        for arm, total in totals.items()
    ]
    header = ["Arm", "Around the agent", "Sandbox", "Relay", "Added, at most"]
    caption = (
        f"Seconds a run of {STEPS} steps. Target: {TARGET_SECONDS:g}. On {this_platform().cpu}."
    )
    show([Table(header, rows, where="screen"), Paragraph(caption, where="screen")])
    return int(max(totals.values()) > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
