"""What a plugin adds to the context: a line for each skill, and the words of its hooks."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tare import processes
from tare.counting import Tokenizer
from tare.hosts.interface import Plugin, StandingCost, ToolCall

HookWords = tuple[str, str]
"""A saver's name, and the text that one of its hooks added to the context."""

_HOOK_SECONDS = 60
_FRAME = " hook additional context: "
_DESCRIPTION = re.compile(r"^description: *(?:[|>]-?\n)?(.*?)^\S", re.MULTILINE | re.DOTALL)


def skills_of(plugin: Plugin) -> Iterator[tuple[str, str]]:
    """The name and description of each of a plugin's skills."""
    for path in sorted(plugin.skills.glob("*/SKILL.md")) if plugin.skills else ():
        found = _DESCRIPTION.search(path.read_text(encoding="utf-8"))
        yield path.parent.name, " ".join(found[1].split()) if found else ""


def added_context(answer: str) -> str:
    """The text that a hook's JSON answer asks the host to add to the context."""
    try:
        return str(json.loads(answer)["hookSpecificOutput"]["additionalContext"])
    except (ValueError, KeyError, TypeError):
        return ""


def framed(event: str, words: str) -> str:
    """A hook's text with the prefix that Claude Code gives it for the model."""
    return f"{event}{_FRAME}{words}"


def without_words(text: str, said: Iterable[HookWords]) -> str:
    for _, words in said:
        text = re.sub(rf"\n?(?:\S+{_FRAME})?{re.escape(words)}", "", text, count=1)
    return text


class HookWordCosts:
    """Counts, by saver, the tokens that hooks have added to the calls of one conversation."""

    def __init__(self, tokenizer: Tokenizer, frame: Callable[[str, str], str] = framed) -> None:
        self._count, self._frame = tokenizer.count, frame
        self._tokens: Counter[str] = Counter()

    def add(self, call: ToolCall, said: Iterable[HookWords]) -> None:
        for saver, words in said:
            self._tokens[saver] += self._count(self._frame(f"PreToolUse:{call.tool}", words))

    def costs(self) -> Iterator[StandingCost]:
        return (StandingCost("hook", name, name, x) for name, x in sorted(self._tokens.items()))


class HookRunner:
    """Runs the plugins' hooks for one conversation. One that fails adds nothing, as on a host."""

    def __init__(self, plugins: Sequence[Plugin], cwd: Path) -> None:
        self._plugins, self._cwd, self._session = plugins, cwd, str(uuid.uuid4())
        self.failures: dict[str, str] = {}
        """The complaint of each hook that failed. It is not run again, since it may have hung."""

    def at_start(self) -> list[HookWords]:
        return self._fire(self._plugins, "SessionStart", "startup", source="startup")

    def before(self, call: ToolCall, *, watching: bool | None = None) -> list[HookWords]:
        """Run the PreToolUse hooks. If given, `watching` picks plugins by their `watches_calls`."""
        plugins = [x for x in self._plugins if watching in (None, x.watches_calls)]
        arguments = dict(call.arguments)
        if call.tool == "Read":
            arguments["file_path"] = str(self._cwd / arguments["file_path"])
        return self._fire(
            plugins, "PreToolUse", call.tool, tool_name=call.tool, tool_input=arguments
        )

    def _fire(
        self, plugins: Sequence[Plugin], event: str, subject: str, **fields: object
    ) -> list[HookWords]:
        cwd = self._cwd
        fields |= {"hook_event_name": event, "session_id": self._session, "cwd": str(cwd)}
        due = [
            (plugin, command)
            for plugin in plugins
            for command in _commands(plugin.hooks.get(event, ()), subject)
            if command not in self.failures
        ]

        def run(plugin: Plugin, command: str) -> HookWords:
            given, argv = json.dumps(fields).encode(), ["bash", "-c", command]
            env = {**plugin.env, "CLAUDE_PROJECT_DIR": str(cwd)}
            done = processes.run(argv, env=env, cwd=cwd, timeout=_HOOK_SECONDS, stdin=given)
            if not done.ok:
                self.failures[command] = done.complaint()
            return plugin.saver, added_context(done.stdout) if done.ok else ""

        with ThreadPoolExecutor() as pool:
            answers = pool.map(lambda hook: run(*hook), due)
            return [(saver, words) for saver, words in answers if words]


def _commands(groups: Sequence[Any], subject: str) -> Iterable[str]:
    """Each command once, however many of its matchers apply."""
    matching = [group for group in groups if _matches(group.get("matcher", ""), subject)]
    return dict.fromkeys(hook["command"] for group in matching for hook in group["hooks"])


def _matches(matcher: str, subject: str) -> bool:
    if matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w|-]+", matcher):  # plain names, and no pattern
        return subject in matcher.split("|")
    return re.search(matcher, subject) is not None
