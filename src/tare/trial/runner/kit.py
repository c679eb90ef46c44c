"""The archive that brings an arm's savers to its agent. harbor/tare_agents.py unpacks it."""

import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tare import processes
from tare.savers import Saver
from tare.terminal import Progress
from tare.trial.runner.agents import TrialAgent
from tare.trial.runner.packing import AGENT_VARIABLES, KIT, PackedSaver, pack


@dataclass(frozen=True)
class SaverKit:
    """An archive of an arm's savers, and what it holds."""

    archive: Path
    savers: tuple[PackedSaver, ...]

    @property
    def environments(self) -> list[Path]:
        """The savers' programs, which tare's sandbox mounts where an export must copy them."""
        return list(dict.fromkeys(x for saver in self.savers for x in saver.environments))


def build_kit(
    savers: Sequence[Saver],
    agent: TrialAgent,
    archive: Path,
    progress: Progress,
    *,
    with_environments: bool = False,
) -> SaverKit:
    with processes.scratch_folder() as folder:
        kit = SaverKit(
            archive, tuple(pack(saver, agent.name, folder, progress) for saver in savers)
        )
        (folder / "setup.sh").write_text(
            "".join(f"{x}\n" for saver in kit.savers for x in saver.setup)
        )
        launch = [
            f"{agent.command}() (",
            f"export PATH=$PATH:{KIT}/bin",
            f"export -p | grep -v '^declare -x \\(OLD\\)\\?PWD=' >{AGENT_VARIABLES}",
            *(saver.proxy for saver in kit.savers if saver.proxy),
            agent.wire(kit.savers, folder),
            ")\n",
        ]
        (folder / "launch.sh").write_text("\n".join(launch))
        with tarfile.open(archive, "w") as tar:
            tar.add(folder, str(KIT))
            for environment in kit.environments if with_environments else ():
                tar.add(environment)
    return kit
