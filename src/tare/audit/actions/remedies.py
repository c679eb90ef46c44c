"""The step for each action, in each host's own terms. The tests try the settings on the hosts."""

import json
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence

from tare.audit.actions.result import FixedLine, Remedy
from tare.conversation.record import BreakCause, ItemKind
from tare.wording import dollars, listed

CLAUDE_CODE, CODEX = "claude-code", "codex"
HOSTS = {CLAUDE_CODE: "Claude Code", CODEX: "Codex"}
"""Any other host is a recording of some app."""
_SETTINGS, _CONFIG = "~/.claude/settings.json", "~/.codex/config.toml"
_NEW_CONVERSATION = {CLAUDE_CODE: "/clear", CODEX: "/new"}
_HABITS: dict[str, tuple[str, str]] = {
    BreakCause.MODEL: ("keep one model for a whole conversation", "choose the model"),
    BreakCause.TIER: ("keep one speed for a whole conversation", "choose fast or standard service"),
    BreakCause.EFFORT: ("keep one effort for a whole conversation", "set the thinking effort"),
    BreakCause.TOOLS: (
        "keep the same tools for a conversation",
        "settle the tools and MCP servers",
    ),
    BreakCause.PROMPT: ("keep the system prompt unchanged", "settle the system prompt"),
    BreakCause.VERSION: ("upgrade between conversations", "upgrade the program"),
}
"""For each cause of lost cache: the step in brief, and what to do before a conversation."""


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
    return _setting(brief, f"{worth} Add this to {_SETTINGS}:", dict.fromkeys(keys, "1h"))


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


def steady_prefix(host: str, causes: Sequence[str]) -> Remedy:
    """`causes` are dearest first, and an empty one is not recorded."""
    habits = [_HABITS[cause] for cause in causes if cause]
    text = ""
    if habits:
        text = f"{listed(x for _, x in habits)} before a conversation, and not within it. "
        text = text[0].upper() + text[1:]
    brief, paste = "cause not recorded", ""
    if "" in causes and host == CLAUDE_CODE:
        brief, paste = "cause not recorded; /usage names the next one", "/usage"
        text += "A current Claude Code names the likely cause of its last miss, under Prompt cache:"
    elif "" in causes:
        text += (
            "Where no cause is recorded, look for a change of model, effort, tools or "
            "instructions. The provider may also have dropped the entry."
        )
    return Remedy(host, habits[0][0] if causes[0] else brief, text.strip(), paste)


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
        text = f"{doubt} To try it, add this to {_SETTINGS}:"
        return _setting("try CLAUDE_CODE_SUBAGENT_MODEL=haiku", text, {"env": env})
    if host == CODEX:
        line = 'default_subagent_model = "gpt-6-luna"'
        text = f"{doubt} To try it, add this to {_CONFIG}:"
        return Remedy(host, f"try {line}", text, f"[agents]\n{line}", "toml")
    return Remedy(host, "try a small model for subagents", doubt)


def plugin_of(name: str) -> str:
    """A plugin's skill or agent is called PLUGIN:NAME, and its server plugin_PLUGIN_NAME."""
    if name.startswith("plugin_"):
        return name.split("_")[1]
    return name.partition(":")[0] if ":" in name else ""


def is_tied(line: FixedLine, used_plugins: Collection[str]) -> bool:
    """Claude Code has no switch for one skill of a plugin."""
    is_skill = line.host == CLAUDE_CODE and line.kind is ItemKind.SKILL
    return is_skill and plugin_of(line.name) in used_plugins


def switch_off(
    unused: Sequence[FixedLine],
    removable: Sequence[FixedLine],
    labels: Mapping[str, str],
    one_project: bool,
) -> Iterator[Remedy]:
    """`labels` are the names that servers were configured under, where those are recorded."""
    saving = sum(x.cost_usd or 0 for x in removable)
    brief = (
        f"switching them off would have saved {dollars(saving)}" if saving else "switch them off"
    )
    for host in dict.fromkeys(x.host for x in removable):
        lines = sorted((x for x in removable if x.host == host), key=lambda x: (x.kind, x.name))
        if host == CLAUDE_CODE:
            yield from _off_in_claude_code(brief, lines, labels, one_project)
        elif host == CODEX:
            yield _off_in_codex(brief, lines, one_project)
        else:
            yield Remedy(host, brief, "Leave them out of the app's requests.")
    if tied := sorted({plugin_of(x.name) for x in unused if x not in removable}):
        text = f"The unused skills of {listed(tied)} can go only with the plugin, which you use."
        yield Remedy(CLAUDE_CODE, "they belong to plugins that you use", text)


def _off_in_claude_code(
    brief: str, lines: Sequence[FixedLine], labels: Mapping[str, str], one_project: bool
) -> Iterator[Remedy]:
    skills, agents, servers = (
        [x.name for x in lines if x.kind is kind]
        for kind in (ItemKind.SKILL, ItemKind.AGENT, ItemKind.SERVER)
    )
    # A rule against a server's tools would leave its instructions in the prompt.
    denied = [*(f"Agent({x})" for x in agents), *(f"mcp__{x}" for x in servers if x not in labels)]
    settings = {
        "deniedMcpServers": [{"serverName": labels[x]} for x in servers if x in labels],
        "permissions": denied and {"deny": denied},
        "skillOverrides": {x: "user-invocable-only" for x in skills if not plugin_of(x)},
    }
    if wanted := {key: value for key, value in settings.items() if value}:
        file = "the project's .claude/settings.local.json" if one_project else _SETTINGS
        still = " You can still call a skill by /NAME." if "skillOverrides" in wanted else ""
        yield _setting(brief, f"Merge this into {file}.{still}", wanted)
    if plugins := sorted({plugin_of(x) for x in skills} - {""}):
        command = "claude plugin disable" + " --scope local" * one_project
        paste = "\n".join(f"{command} {shlex.quote(x)}" for x in plugins)
        text = "A plugin's skills go only with the whole plugin. Unless you need its hooks:"
        yield Remedy(CLAUDE_CODE, brief, text, paste, "sh")


def _off_in_codex(brief: str, lines: Sequence[FixedLine], one_project: bool) -> Remedy:
    tables = [
        f"[[skills.config]]\nname = {json.dumps(x.name)}"
        if x.kind is ItemKind.SKILL
        else f"[mcp_servers.{x.name}]"
        for x in lines
    ]
    unless = "Unless another project needs them, add" if one_project else "Add"
    text = f"{unless} this to {_CONFIG}. A server has its table there already: add only the line."
    return Remedy(CODEX, brief, text, "\n\n".join(f"{x}\nenabled = false" for x in tables), "toml")


def _setting(brief: str, text: str, settings: Mapping[str, object]) -> Remedy:
    return Remedy(CLAUDE_CODE, brief, text, json.dumps(settings, indent=2), "json")
