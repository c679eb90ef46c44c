"""The step for each action, in each host's own terms. The tests try the settings on the hosts."""

import json
from collections.abc import Mapping, Sequence

from tare.audit.actions.result import UNRECORDED, Cause, Remedy
from tare.conversation.record import BreakCause
from tare.histories.agents import AGENTS
from tare.wording import dollars

CLAUDE_CODE, CODEX = "claude-code", "codex"
HOSTS = {host: agent.title for host, agent in AGENTS.items()}
"""Any other host is a recording of some app."""
SETTINGS_FILE, CONFIG_FILE = "~/.claude/settings.json", "~/.codex/config.toml"
_NEW_CONVERSATION = {host: agent.new_conversation for host, agent in AGENTS.items()}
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


def longer_cache(host: str, savings: Mapping[bool, float | None]) -> Remedy:
    """`savings` are the one-hour cache's, by whether in subagents. Empty if it is not offered."""
    gains = {role: x for role, x in savings.items() if x and x > 0}
    if not gains:
        return _no_longer_cache(host, list(savings.values()))
    saved = dollars(sum(gains.values()))
    worth = f"The one-hour cache would have saved {saved}, net of its dearer writes."
    if host != CLAUDE_CODE:
        mark = '"cache_control": {"type": "ephemeral", "ttl": "1h"}'
        brief = f"the one-hour cache would have saved {saved}"
        return Remedy(host, brief, f"{worth} Ask for it in each cache mark:", mark, "json")
    keys = ["subagentPromptCacheTtl" if subagent else "promptCacheTtl" for subagent in gains]
    brief = f'"{keys[0]}": "1h" would have saved {dollars(next(iter(gains.values())))}'
    return claude_code_setting(
        brief, f"{worth} Add this to {SETTINGS_FILE}:", dict.fromkeys(keys, "1h")
    )


def _no_longer_cache(host: str, savings: Sequence[float | None]) -> Remedy:
    if not savings:
        reason = "tare knows no setting that makes this cache last longer."
    elif None in savings:
        reason = (
            "Whether the one-hour cache would pay is unknown until every model has a price for it: "
            "give cache_write_1h with --prices."
        )
    elif loss := -sum(x or 0 for x in savings):
        reason = f"Do not switch to the one-hour cache: it would have cost {dollars(loss)} more."
    else:
        reason = "The one-hour cache was on already."
    new = _NEW_CONVERSATION.get(host)
    habit = "After a long pause, begin a new conversation unless the task needs the old one"
    brief = f"after a long pause, {new or 'start afresh'} if the task is done"
    return Remedy(host, brief, f"{reason} {habit}{':' if new else '.'}", new or "")


def steady_prefix(host: str, causes: Sequence[Cause]) -> Remedy:
    """`causes` are dearest first."""
    habits = [_habit(cause) for cause in causes if cause.name != UNRECORDED]
    sentences = [text for _, text in habits]
    brief = habits[0][0] if causes[0].name != UNRECORDED else "cause not recorded"
    if len(habits) < len(causes):
        sentences.append(
            "Where no cause is recorded, look for a change of model, effort, tools or "
            "instructions. The provider may also have dropped the entry."
        )
    return Remedy(host, brief, " ".join(sentences))


def _habit(cause: Cause) -> tuple[str, str]:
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


def switch_cache_on(host: str, needs_marks: bool, saving: float | None) -> Remedy:
    if saving is not None and saving <= 0:
        text = f"Leave it off: its dearer writes would have cost {dollars(-saving)} more."
        return Remedy(host, "leave it off: caching would have cost more", text)
    saved = f" would have saved {dollars(saving)}" if saving else ""
    worth = f"Caching{saved}, net of its dearer writes. " if saving else ""
    if host == CLAUDE_CODE:
        text = "Check that any relay passes cache marks on, and that your shell and settings do not"
        brief, paste = "unset DISABLE_PROMPT_CACHING; check any relay", "DISABLE_PROMPT_CACHING"
        return Remedy(host, brief, f"{worth}{text} set this variable:", f"unset {paste}", "sh")
    if needs_marks:
        text = f"{worth}Add this to each request, beside its messages:"
        mark = '"cache_control": {"type": "ephemeral"}'
        return Remedy(
            host, f"adding cache_control{saved or ' to each request'}", text, mark, "json"
        )
    text = (
        "Check that the endpoint caches prompts, and that every request begins with the same text."
    )
    return Remedy(host, "check that the endpoint caches prompts", text)


def shorter_context(host: str) -> Remedy:
    doubt = "What that saves is unknown: the agent may have to read some things again."
    if new := _NEW_CONVERSATION.get(host):
        text = f"{doubt} Between tasks, use the first of these; within a long one, the second:"
        return Remedy(host, f"{new} between tasks, /compact within one", text, f"{new}\n/compact")
    text = f"Drop or summarise old turns and tool results. {doubt}"
    return Remedy(host, "drop or summarise old turns", text)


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
