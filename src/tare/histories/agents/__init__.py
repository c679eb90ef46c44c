"""One folder for each coding agent: its files, its tools and its settings."""

from tare.histories.agents.claude_code import ClaudeCode
from tare.histories.agents.codex import Codex
from tare.histories.agents.interface import Agent

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (ClaudeCode(), Codex())}
"""By `Conversation.host`. A recording's host is not among them."""
