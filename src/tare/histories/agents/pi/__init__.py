"""pi."""

from pathlib import Path

from tare.conversation import Kind
from tare.histories.agents.interface import Agent, folders_in
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript

TOOLS = {
    **dict.fromkeys(("bash", "powershell"), Kind.SHELL),
    **dict.fromkeys(("read", "grep", "find", "ls"), Kind.CODE),
    "tool_search": Kind.MCP,
}


class Pi(Agent):
    name = "pi"
    title = "pi"
    tools = TOOLS
    defers_schemas = True
    new_conversation = "/new"
    companions = (".pi/agent/*.json",)

    def folders(self) -> list[Path]:
        homes = folders_in("PI_CODING_AGENT_DIR") or [Path.home() / ".pi/agent"]
        return [*(x / "sessions" for x in homes), *folders_in("PI_CODING_AGENT_SESSION_DIR")]

    def recognises(self, outline: Outline) -> bool:
        kind = outline.text("type")
        is_header = kind == "session" and outline.has("id", "cwd")
        return is_header or (kind == "message" and outline.has("id", "parentId", "message"))

    def read(self, file: HistoryFile) -> Transcript:
        from tare.histories.agents.pi.reader import PiReader

        return file.read_rows(PiReader(file.detail))
