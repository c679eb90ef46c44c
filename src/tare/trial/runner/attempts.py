"""One arm on one task: Harbor's run, behind the relay."""

from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from tare.gateway.relay import AgentRun, CappedRelay
from tare.trial.runner.arms import Arm, merged
from tare.trial.runner.harbor import Harbor, HarborOutcome, SandboxAccess


@dataclass(frozen=True)
class Attempt:
    """What came of running one arm on one task."""

    outcome: HarborOutcome
    traffic: AgentRun
    folder: Path
    """Harbor's logs, and the agent's transcript."""


@dataclass(frozen=True)
class ArmRunner:
    """Runs an arm on a task, in Harbor and behind the relay."""

    harbor: Harbor
    access: SandboxAccess
    """What the agent needs from this machine. Both arms get the same."""

    def attempt(self, arm: Arm, task: Path, relay: CappedRelay, folder: Path) -> Attempt:
        access = replace(
            self.access,
            read_only=[*self.access.read_only, *(arm.kit.environments if arm.kit else ())],
            ports=[urlsplit(relay.url).port or 0],
        )
        with relay.run() as traffic:
            entry = merged(arm.entry(), arm.agent.connection(relay.url, traffic.key))
            outcome = self.harbor.run(task, entry, access, folder)
        return Attempt(outcome, traffic, folder)
