"""GitHub's Copilot CLI."""

from pathlib import Path

from tare.conversation import Kind
from tare.histories.agents.interface import Agent, folders_in
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript

_SHELLS = "bash read_bash write_bash powershell read_powershell write_powershell"
TOOLS = {
    **dict.fromkeys(_SHELLS.split(), Kind.SHELL),
    **dict.fromkeys(("view", "grep", "rg", "glob"), Kind.CODE),
    **dict.fromkeys(("web_fetch", "web_search"), Kind.WEB),
}
_OWN_EVENTS = "session.start", "session.resume", "session.usage_record", "session.shutdown"


class CopilotCli(Agent):
    name = "copilot-cli"
    title = "Copilot CLI"
    tools = TOOLS
    new_conversation = "/clear"
    patterns = "*/events.jsonl", "*.jsonl"
    companions = "rewind-*snapshots/*", "session-state/*/*.db", "session-store.db"

    def folders(self) -> list[Path]:
        homes = folders_in("COPILOT_HOME") or [Path.home() / ".copilot"]
        return [home / "session-state" for home in homes]

    def recognises(self, outline: Outline) -> bool:
        return outline.text("type") in _OWN_EVENTS and outline.has("data")

    def read(self, file: HistoryFile) -> Transcript:
        from tare.histories.agents.copilot_cli.reader import CopilotReader

        return file.read_rows(CopilotReader(file.detail))
