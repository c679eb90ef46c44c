"""Claude Code."""

import os
from pathlib import Path

from tare.conversation import Kind
from tare.histories.agents.claude_code import settings
from tare.histories.agents.claude_code.rows import ROW_TYPES
from tare.histories.agents.interface import Agent, folders_in
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript

TOOLS = {
    **dict.fromkeys(("Bash", "PowerShell"), Kind.SHELL),
    **dict.fromkeys(("Read", "Grep", "Glob", "LS", "LSP", "NotebookRead"), Kind.CODE),
    **dict.fromkeys(("WebFetch", "WebSearch"), Kind.WEB),
    "ToolSearch": Kind.MCP,
}


class ClaudeCode(Agent):
    name = "claude-code"
    title = "Claude Code"
    tools = TOOLS
    defers_schemas = True
    new_conversation = "/clear"
    companions = (
        "*.meta.json",
        "sessions-index.json",
        "tool-results/*",
        "workflows/*.json",
        "workflows/*/journal.jsonl",
    )
    settings_file = "~/.claude/settings.json"
    cap_keeps_both_ends = False  # past the cap it shows the first 2 KB, and the name of a file
    caches_its_summary_request = True

    def setting(self, key: str, value: int | str) -> dict[str, object] | None:
        return settings.entries(key, value)

    def folders(self) -> list[Path]:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        homes = folders_in("CLAUDE_CONFIG_DIR") or [Path.home() / ".claude", config / "claude"]
        return [x if x.name == "projects" else x / "projects" for x in homes]

    def recognises(self, outline: Outline) -> bool:
        # Gemini CLI and its forks have rows of the type `user` too, in forms of their own.
        if outline.has("id", "content") or outline.has("usageMetadata"):
            return False
        return outline.text("type") in ROW_TYPES

    def read(self, file: HistoryFile) -> Transcript:
        from tare.histories.agents.claude_code.reader import ClaudeCodeReader

        return file.read_rows(ClaudeCodeReader(file.detail))
