"""ATIF, the form in which Harbor keeps a run of any agent."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tare.conversation import Conversation, Kind, requests_of
from tare.histories.agents.interface import Agent
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript


class Atif(Agent):
    name = "atif"
    title = "ATIF"
    tools = dict.fromkeys(("bash_command", "execute_bash", "terminal"), Kind.SHELL)
    """The tools of agents that only Harbor brings. A trajectory may call any other agent's too."""
    companions = "config.json", "result.json", "lock.json", "verifier/*", "artifacts/*"

    def folders(self) -> list[Path]:
        return []

    def recognises(self, outline: Outline) -> bool:
        return outline.text("schema_version").startswith("ATIF-")

    def read(self, file: HistoryFile) -> Transcript:
        from tare.histories.agents.atif.reader import TrajectoryReader

        return file.read_rows(TrajectoryReader(file))

    def mark_copies(self, conversations: Sequence[Conversation]) -> None:
        """Unbills a trajectory if the agent's own, fuller history of that run is there too."""
        below: defaultdict[Path, list[Conversation]] = defaultdict(list)
        by_id: defaultdict[str | None, list[Conversation]] = defaultdict(list)
        trajectories: defaultdict[str, list[Conversation]] = defaultdict(list)
        for conversation in conversations:
            if conversation.host == self.name:
                trajectories[conversation.path].append(conversation)
                continue
            by_id[conversation.id].append(conversation)
            for folder in Path(conversation.path).absolute().parents:
                below[folder].append(conversation)
        for path, told in trajectories.items():
            folder = Path(path).absolute().parent
            near = [*below[folder], *(y for x in told if x.id for y in by_id[x.id])]
            # Harbor gives each run an `agent` folder. Elsewhere, a request must match too.
            if (folder.name == "agent" and below[folder]) or _counts(near) & _counts(told):
                for request in requests_of(told):
                    request.billed = False


def _counts(conversations: Sequence[Conversation]) -> set[tuple[int, int]]:
    return {(x.usage.context, x.usage.output) for x in requests_of(conversations)}
