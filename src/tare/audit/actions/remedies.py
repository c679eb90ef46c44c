"""The step for each action, in each host's own terms. The tests try the settings on the hosts."""

import json
from collections.abc import Mapping, Sequence

from tare.audit.actions.result import UNRECORDED, LostCacheCause, Remedy
from tare.conversation.record import BreakCause
from tare.histories.agents import AGENTS
from tare.wording import dollars

CLAUDE_CODE, CODEX = "claude-code", "codex"
HOSTS = {host: agent.title for host, agent in AGENTS.items()}
"""Each coding agent's title. Any other host is a recording of some app."""
SETTINGS_FILE, CONFIG_FILE = "~/.claude/settings.json", "~/.codex/config.toml"
_HABITS: dict[str, tuple[str, str]] = {
    BreakCause.MODEL: (
        "keep one model for a whole conversation",
        "Choose the model before a conversation, and not within it.",
    ),
    BreakCause.TIER: (
        "keep one speed for a whole conversation",
        "Choose fast or standard service before a conversation, and not within it.",
    ),
    BreakCause.EFFORT: (
        "keep one effort for a whole conversation",
        "Set the thinking effort before a conversation, and not within it.",
    ),
    BreakCause.TOOLS: (
        "keep the same tools for a conversation",
        "Settle the tools and MCP servers before a conversation, and not within it.",
    ),
    BreakCause.PROMPT: (
        "keep the system prompt unchanged",
        "Look for what rewrites the system prompt within a conversation, such as an app that "
        "starts the agent again for each prompt.",
    ),
    BreakCause.MESSAGES: (
        "keep earlier messages unchanged",
        "Look for what rewrites earlier messages, such as a proxy, or resuming a session.",
    ),
    BreakCause.VERSION: (
        "upgrade between conversations",
        "Upgrade the program before a conversation, and not within it.",
    ),
}
"""For each cause of lost cache: the step in brief, and as a sentence."""
_SET_BY_SKILLS: dict[str, str] = {BreakCause.MODEL: "model", BreakCause.EFFORT: "thinking effort"}
_HOSTS_OWN_SWITCHES = ("/model", "/effort", "/fast")


def start_afresh(host: str) -> Remedy:
    new = _new_conversation(host)
    habit = "After a long pause, begin a new conversation unless the task needs the old one"
    brief = f"after a long pause, {new or 'start afresh'} if the task is done"
    return Remedy(host, brief, f"{habit}{':' if new else '.'}", new)


def _new_conversation(host: str) -> str:
    return AGENTS[host].new_conversation if host in AGENTS else ""


def steady_prefix(host: str, causes: Sequence[LostCacheCause]) -> Remedy:
    """Words the habit that avoids each cause of lost cache. `causes` come dearest first."""
    habits = [_habit(cause) for cause in causes if cause.name != UNRECORDED]
    sentences = [text for _, text in habits]
    brief = "cause not recorded"
    if causes[0].name != UNRECORDED:
        brief, _ = _habit(causes[0])
    if len(habits) < len(causes):
        sentences.append(
            "Where no cause is recorded, look for a change of model, effort, tools or "
            "instructions. The provider may also have dropped the entry."
        )
    return Remedy(host, brief, " ".join(sentences))


def _habit(cause: LostCacheCause) -> tuple[str, str]:
    brief, text = _HABITS[cause.name]
    if not cause.likely_command:
        return brief, text
    if cause.after_runs is None:
        return brief, f"{text} Most of these changes came when {cause.after} loaded a tool."
    if cause.after in _HOSTS_OWN_SWITCHES:
        return f"use {cause.after} only at the start of a conversation", text
    check = f"Most of these changes came with {cause.after}"
    if subject := _SET_BY_SKILLS.get(cause.name):
        return (
            f"see whether {cause.after} sets its own {subject}",
            f"{text} {check}: see whether its file sets a {subject} of its own.",
        )
    return f"run {cause.after} early in a conversation", f"{text} {check}, so run that early."


def switch_cache_on(host: str, saving: float | None) -> Remedy:
    if saving is not None and saving <= 0:
        text = f"Leave it off: its dearer writes would have cost {dollars(-saving)} more."
        return Remedy(host, "leave it off: caching would have cost more", text)
    worth = f"Caching would have saved {dollars(saving)}, net of its writes. " if saving else ""
    if host == CLAUDE_CODE:
        text = "Check that any relay passes cache marks on, and that your shell and settings do not"
        brief, paste = "unset DISABLE_PROMPT_CACHING; check any relay", "DISABLE_PROMPT_CACHING"
        return Remedy(host, brief, f"{worth}{text} set this variable:", f"unset {paste}", "sh")
    text = (
        f"{worth}Check that the endpoint caches prompts, that any relay passes cache marks on, and "
        "that every request begins with the same text."
    )
    return Remedy(host, "check that the endpoint caches prompts", text)


def shorter_context(host: str) -> Remedy:
    doubt = "The agent may have to read some things again."
    if new := _new_conversation(host):
        compact = AGENTS[host].compact_command
        text = f"By hand, use the first of these between tasks, and the second within one. {doubt}"
        return Remedy(host, f"{new} between tasks, {compact} within one", text, f"{new}\n{compact}")
    text = f"Summarise old turns in one go, since each edit of them breaks the cache. {doubt}"
    return Remedy(host, "summarise old turns, in one go", text)


def smaller_subagents(host: str) -> Remedy:
    doubt = "What a small model saves is unknown: it may take more steps, or do worse."
    if host == CLAUDE_CODE:
        # Without the second variable, the built-in Explore agent keeps the parent's model.
        env = {"CLAUDE_CODE_SUBAGENT_MODEL": "haiku", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}
        text = f"{doubt} To try it, add this to {SETTINGS_FILE}:"
        return claude_code_setting("try CLAUDE_CODE_SUBAGENT_MODEL=haiku", text, {"env": env})
    if host == CODEX:
        line = 'default_subagent_model = "gpt-6-luna"'
        text = f"{doubt} To try it, add this to {CONFIG_FILE}:"
        return Remedy(host, f"try {line}", text, f"[agents]\n{line}", "toml")
    return Remedy(host, "try a small model for subagents", doubt)


def claude_code_setting(brief: str, text: str, settings: Mapping[str, object]) -> Remedy:
    return Remedy(CLAUDE_CODE, brief, text, json.dumps(settings, indent=2), "json")
