"""opencode."""

from pathlib import Path

from tare.conversation import Kind
from tare.histories.agents.interface import Agent, folders_in
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript

TOOLS = {
    **dict.fromkeys(("bash", "shell"), Kind.SHELL),
    **dict.fromkeys(("read", "grep", "glob", "list", "lsp"), Kind.CODE),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), Kind.WEB),
    **dict.fromkeys(("apply_patch", "plan_enter", "plan_exit"), Kind.OTHER_TOOL),
}
"""Any other tool with an underscore is an MCP server's, which opencode calls SERVER_TOOL."""


class Opencode(Agent):
    name = "opencode"
    title = "opencode"
    tools = TOOLS
    new_conversation = "/new"
    patterns = ("opencode*.db",)
    companions = "opencode/auth.json", "opencode/storage/session_diff/*"

    def folders(self) -> list[Path]:
        homes = folders_in("XDG_DATA_HOME") or [Path.home() / ".local/share"]
        return [home / "opencode" for home in homes]

    def recognises(self, outline: Outline) -> bool:
        if outline.tables:
            return {"session", "message", "part"} <= outline.tables or (
                "session_message" in outline.tables
            )
        return outline.has("info", "messages") and b'"ses_' in bytes(outline.fields["info"])

    def read(self, file: HistoryFile) -> Transcript:
        from tare.histories.agents.opencode.reader import OpencodeReader

        reader = OpencodeReader(file)
        if not file.is_database:
            return file.read_rows(reader)
        from tare.histories.agents.opencode.tables import read_tables

        read_tables(file, reader)
        return file.with_faults(reader.finish())
