"""Proving, at no cost, that each change reaches the model.

The real agent holds one scripted conversation with the change and one without. The script runs
commands with long output, and reports a growing context until the agent compacts it. A change has
reached the model if the requests differ.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from tare import gateway, processes
from tare.conversation import Usage
from tare.errors import InputError, SetupError
from tare.gateway import ModelRequest, Reply
from tare.gateway.relay import Budget, capped_relay
from tare.prices import Prices
from tare.provider import Provider
from tare.terminal import Progress
from tare.trial.runner.arms import Arm, Change
from tare.trial.runner.attempts import ArmRunner, Attempt
from tare.trial.runner.observing import hook_calls
from tare.whatifs import EFFORT

_TASK = {
    "instruction.md": "Look around.\n",
    "task.toml": "[agent]\ntimeout_sec = 600\n",
    "environment/app/shop.py": "def refund(order):\n    return order.total\n",
    "tests/test.sh": "#!/bin/bash\necho 0 >/logs/verifier/reward.txt\n",
}
_OUTPUT_CHARS = 29_000, 45_000
"""Just under Claude Code's usual limit on a command's output, and over Codex's."""
_CHARS_IN_TOKEN = 4
_CONTEXTS = 100_000, 150_000, 200_000, 300_000, 500_000, 900_000
"""The context sizes that are reported in turn, in case a settings file moves the compaction."""
_COMPACTION_MARGIN = 10_000
"""An agent compacts near the size that it was given, not at it."""
_SMALL_CONTEXT = 20_000
"""A context size at which no agent compacts."""
_VARYING = re.compile(
    r"[0-9a-f-]{16,}|tool-results/\w+|Wall time:? [\d.]+|Chunk ID: \w+|\d{4}-\d\d-\d\d"
)
"""What differs between two runs of one arm: ids, a saved result's name, times and the date."""


@dataclass(frozen=True)
class ProbeResult:
    first_requests: dict[str, ModelRequest]
    """The first request of each arm, by the arm's name."""
    unseen: list[str]
    """The changes that made no difference to any request."""


def probe(
    arm_runner: ArmRunner,
    baseline: Arm,
    changed: Arm,
    prices: Prices,
    logs: Path,
    progress: Progress,
) -> ProbeResult:
    """Run each arm against a scripted model. Raises `TareError` if an arm cannot work at all."""
    with processes.scratch_folder() as scratch:
        task = scratch / "probe"
        for name, text in _TASK.items():
            (task / name).parent.mkdir(parents=True, exist_ok=True)
            (task / name).write_text(text)
        single_changes = [changed.only(part) for part in changed.change.parts()]
        heard: dict[str, list[ModelRequest]] = {}
        for arm in (baseline, changed, *single_changes):
            if arm.name not in heard:
                progress(f"trying {arm.name} on a scripted model")
                script = _Script(arm, changed.change)
                provider = gateway.serve(script.respond)
                budget = Budget(arm.model, math.inf, prices)
                with (
                    provider as model,
                    capped_relay(Provider(model.url, "", arm.agent.vendor), budget) as relay,
                ):
                    attempt = arm_runner.attempt(arm, task, relay, logs / f"probe-{len(heard)}")
                _check(arm, attempt, script.requests)
                heard[arm.name] = script.requests
    unseen = [
        arm.name
        for arm in single_changes
        if not arm.kit and not _differ(arm.change, heard[arm.name], heard[baseline.name])
    ]
    return ProbeResult({arm.name: heard[arm.name][0] for arm in (baseline, changed)}, unseen)


class _Script:
    def __init__(self, arm: Arm, change: Change) -> None:
        self._agent = arm.agent
        self.requests: list[ModelRequest] = []
        self._compacted = False
        sizes, contexts = list(_OUTPUT_CHARS), list(_CONTEXTS) if change.settings else []
        if cap := change.what_if("output-cap"):
            sizes.append(min(int(cap.value), 100_000) * _CHARS_IN_TOKEN)
        if limit := change.what_if("compact-at"):
            contexts += [int(limit.value) + x for x in (-_COMPACTION_MARGIN, _COMPACTION_MARGIN)]
        commands = ["git init -q; git status", *(f"seq 999999 | head -c {x}" for x in sizes)]
        self._steps = [(command, _SMALL_CONTEXT) for command in commands]
        self._steps += [("true", context) for context in sorted(contexts)]

    def respond(self, request: ModelRequest) -> Reply:
        prompt, small = request.prompt, Usage(_SMALL_CONTEXT, 0, 0, 10)
        if self.requests or prompt.tools:  # else an errand of the agent's own, such as a title
            self.requests.append(request)
        asked = " ".join(x.text for x in prompt.news if x.kind == "user")
        self._compacted |= prompt.turn > 0 and "summary" in asked
        if self._compacted or not prompt.tools or prompt.turn >= len(self._steps):
            return Reply("<summary>All is done.</summary>", usage=small)
        command, context = self._steps[prompt.turn]
        call = self._agent.shell_call(command, prompt.tools)
        return Reply("Next.", (call,), usage=Usage(max(context, 1), 0, 0, 10))


def _check(arm: Arm, attempt: Attempt, requests: list[ModelRequest]) -> None:
    who = f"{arm.agent.title} with {arm.name}" if arm.change.parts() else arm.agent.title
    if refusals := attempt.traffic.refusals:
        raise InputError(f"{who} sends what tare's relay refuses: {refusals[0]}")
    if attempt.outcome.exception_info or not requests:
        cause = attempt.outcome.exception_info or "it asked no model"
        raise SetupError(f"{who} does not run: {cause}; its logs are in {attempt.folder}")
    said = "\n".join(f"{x.name} {x.text}" for request in requests for x in request.prompt.pieces)
    calls = hook_calls(attempt.folder)
    for saver in arm.savers:
        own = [call for call in calls if call.saver == saver.name]
        lines = saver.instructions.strip().splitlines()
        lost = [f"its server {x} is not offered" for x in saver.servers if not _names(said, x)]
        lost += [f"its hook ended with status {call.status}" for call in own if call.failed]
        if lines and not any(line.strip() in said for line in lines if line.strip()):
            lost.append("its instructions are in no request")
        if saver.rewrites and not own:
            lost.append("its hook is never called")
        if lost:
            raise InputError(
                f"{saver.name} does not work in {arm.agent.title}'s sandbox: {lost[0]}; "
                f"the logs are in {attempt.folder}"
            )


def _names(text: str, server: str) -> bool:
    """Codex spells a server's name with underscores."""
    return f"mcp__{server}" in text or f"mcp__{server.replace('-', '_')}" in text


def _differ(change: Change, changed: list[ModelRequest], baseline: list[ModelRequest]) -> bool:
    if change.what_if(EFFORT):  # any effort alters a tool of Claude Code's, even its default one
        return changed[0].prompt.settings != baseline[0].prompt.settings
    return _comparable(changed) != _comparable(baseline)


def _comparable(requests: list[ModelRequest]) -> list[object]:
    return [
        (
            (x.model, x.settings, x.max_output, x.tier),
            [(p.kind, p.name, p.cache_seconds, _VARYING.sub("", p.text)) for p in x.pieces],
        )
        for x in (request.prompt for request in requests)
    ]
