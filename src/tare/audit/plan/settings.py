"""A what-if as the text that goes into an agent's settings."""

import json
from collections.abc import Mapping

from tare.audit.plan.candidates import Candidate
from tare.histories.agents.interface import Agent
from tare.whatifs.choices import OUTPUT_CAP

Entries = Mapping[str, object]


def entries_of(agent: Agent, candidate: Candidate) -> Entries:
    key, value = candidate.choice
    if key == OUTPUT_CAP and not agent.cap_keeps_both_ends:
        return {}
    return agent.setting(key if candidate.with_subagents else f"main-{key}", value) or {}


def on_one_line(agent: Agent, entries: Entries) -> str:
    if _is_toml(agent):
        return ", ".join(_toml_lines(entries))
    return json.dumps(entries)[1:-1]


def as_file(agent: Agent, entries: Entries) -> str:
    return "\n".join(_toml_lines(entries)) if _is_toml(agent) else json.dumps(entries, indent=2)


def _is_toml(agent: Agent) -> bool:
    return agent.settings_file.endswith(".toml")


def _toml_lines(entries: Entries) -> list[str]:
    """Writes the entries as TOML. They hold names and numbers, which look as they do in JSON."""
    return [f"{key} = {json.dumps(value)}" for key, value in entries.items()]
