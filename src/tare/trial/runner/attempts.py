"""One arm on one task: Harbor's run, behind the relay."""

from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from tare.gateway.relay import AgentRun, CappedRelay
from tare.trial.runner.arms import Arm, merged
from tare.trial.runner.harbor import Harbor, HarborOutcome, SandboxAccess


@dataclass(frozen=True)
class Attempt:
    outcome: HarborOutcome
    traffic: AgentRun
    folder: Path
    """Harbor's logs, and the agent's transcript."""


@dataclass(frozen=True)
class ArmRunner:
    """Where the arms run."""

    harbor: Harbor
    access: SandboxAccess
    """What the agent needs. Both arms get the same."""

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
