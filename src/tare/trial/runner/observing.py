"""What a run's traffic shows of a change: whether it acted, and whether its tools were called."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tare.gateway import Call, ModelRequest, Piece, Reply
from tare.trial.runner.arms import Arm
from tare.trial.runner.packing import HOOK_LOG, PackedSaver

Exchanges = Sequence[tuple[ModelRequest, Reply]]


class HookCall(NamedTuple):
    """One call of a saver's hook, from the log that the sandbox kept."""

    saver: str
    status: str
    answer: str

    @property
    def acted(self) -> bool:
        """Whether it rewrote or refused the agent's call."""
        return '"updatedInput"' in self.answer or '"deny"' in self.answer or self.status == "2"

    @property
    def failed(self) -> bool:
        return self.status not in ("0", "2")  # with 2 a hook refuses the call


def hook_calls(run_folder: Path) -> list[HookCall]:
    log = run_folder / "agent" / HOOK_LOG
    lines = log.read_text(errors="replace").split("\n") if log.is_file() else []
    return [HookCall(*line.split(" ", 2)) for line in lines if line.count(" ") >= 2]


def tool_calls(savers: Iterable[PackedSaver], exchanges: Exchanges) -> int | None:
    """How many of the model's calls used a saver's server or command. None if there is none."""
    optional = [saver for saver in savers if saver.servers or saver.commands]
    calls = (call for _, reply in exchanges for call in reply.calls)
    return sum(any(_uses(call, x) for x in optional) for call in calls) if optional else None


def _uses(call: Call, saver: PackedSaver) -> bool:
    """Whether a call used the saver. Codex calls tools from a script, so its text is searched."""
    script = str(call.arguments.get("input", "")) if call.free_text else ""
    for server in saver.servers:
        name = "mcp__" + re.sub(r"[\W_]", "[-_]", server) + "__"
        if re.match(name, call.name) or re.search(rf"{name}\w+\s*\(", script):
            return True
    command = str(call.arguments.get("command") or call.arguments.get("cmd") or script)
    # At a command's start, so that `which graphify` and `ls graphify-out` do not count.
    start = r"""(?:^|[;&|(\n]|\\n|\bcmd"?\s*:\s*["'`])\s*(?:\w+=\S*\s+|timeout\s+\S+\s+)*"""
    return any(re.search(rf"{start}{re.escape(x)}(?![\w./-])", command) for x in saver.commands)


def change_acted(arm: Arm, exchanges: Exchanges, folder: Path) -> bool | None:
    """Whether any of the arm's changes did something. None if tare cannot see that."""
    agent = arm.agent
    pieces = [piece for request, _ in exchanges for piece in request.prompt.news]
    seen: list[bool | None] = [None] * len(arm.change.settings)
    for what_if in arm.change.what_ifs:
        if what_if.key == "compact-at":
            seen.append(any(agent.summary_mark in x.text for x in _user_pieces(exchanges)))
        elif what_if.key == "output-cap":
            seen.append(any(x.kind == "result" and agent.cut_mark.search(x.text) for x in pieces))
        else:  # a model or an effort is in every request
            seen.append(bool(exchanges))
    hooks = hook_calls(folder)
    for saver in arm.savers:
        if saver.proxy:
            seen.append(None)
        elif saver.hooks or saver.servers or saver.commands:
            hooked = any(call.acted for call in hooks if call.saver == saver.name)
            seen.append(hooked or bool(tool_calls([saver], exchanges)))
        else:  # it is only instructions
            seen.append(bool(exchanges))
    if any(seen):
        return True
    return None if None in seen else False


def _user_pieces(exchanges: Exchanges) -> Iterable[Piece]:
    return (piece for request, _ in exchanges for piece in request.prompt.of("user"))
