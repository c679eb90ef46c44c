"""One folder for each coding agent: its files, its tools and its settings."""

from tare.histories.agents.atif import Atif
from tare.histories.agents.claude_code import ClaudeCode
from tare.histories.agents.codex import Codex
from tare.histories.agents.copilot_cli import CopilotCli
from tare.histories.agents.gemini_cli import GeminiCli
from tare.histories.agents.interface import Agent
from tare.histories.agents.opencode import Opencode
from tare.histories.agents.pi import Pi

AGENTS: dict[str, Agent] = {
    agent.name: agent
    for agent in (ClaudeCode(), Codex(), Pi(), Opencode(), GeminiCli(), CopilotCli(), Atif())
}
"""By `Conversation.host`. A recording's host is not among them."""
