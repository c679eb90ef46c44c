"""Codex."""

from collections.abc import Sequence
from pathlib import Path

from tare.conversation import Conversation, Kind
from tare.histories.agents.codex import settings
from tare.histories.agents.codex.forks import mark_inherited
from tare.histories.agents.codex.rows import ROW_TYPES
from tare.histories.agents.interface import Agent, folders_in
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript

SHELLS = frozenset({"container.exec", "exec_command", "local_shell_call", "shell", "shell_command"})
TOOLS = {
    **dict.fromkeys((*SHELLS, "write_stdin"), Kind.SHELL),
    **dict.fromkeys(("grep_files", "list_dir", "read_file"), Kind.CODE),
    "tool_search_call": Kind.MCP,
    "web__run": Kind.WEB,
}


class Codex(Agent):
    name = "codex"
    title = "Codex"
    tools = TOOLS
    defers_schemas = True
    new_conversation = "/new"
    settings_file = "~/.codex/config.toml"

    def setting(self, key: str, value: int | str) -> dict[str, object] | None:
        return settings.entries(key, value)

    def folders(self) -> list[Path]:
        homes = folders_in("CODEX_HOME") or [Path.home() / ".codex"]
        return [home / part for home in homes for part in ("sessions", "archived_sessions")]

    def recognises(self, outline: Outline) -> bool:
        return outline.text("type") in ROW_TYPES

    def read(self, file: HistoryFile) -> Transcript:
        from tare.histories.agents.codex.reader import CodexReader

        return file.read_rows(CodexReader(file.detail))

    def mark_copies(self, conversations: Sequence[Conversation]) -> None:
        mark_inherited(conversations)
