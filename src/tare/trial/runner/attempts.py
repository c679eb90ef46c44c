"""One arm on one task: Harbor's run, behind the relay."""

from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from tare.gateway.relay import AgentRun, CappedRelay
from tare.trial.runner.arms import Arm, merged
from tare.trial.runner.harbor import Harbor, Openings, Outcome


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    traffic: AgentRun
    folder: Path
    """Harbor's logs, and the agent's transcript."""


@dataclass(frozen=True)
class Bench:
    """Where the arms run."""

    harbor: Harbor
    openings: Openings
    """What the agent needs. Both arms get the same."""

    def attempt(self, arm: Arm, task: Path, relay: CappedRelay, folder: Path) -> Attempt:
        openings = replace(
            self.openings,
            read_only=[*self.openings.read_only, *(arm.kit.environments if arm.kit else ())],
            ports=[urlsplit(relay.url).port or 0],
        )
        with relay.run() as traffic:
            entry = merged(arm.entry(), arm.agent.connection(relay.url, traffic.key))
            outcome = self.harbor.run(task, entry, openings, folder)
        return Attempt(outcome, traffic, folder)
