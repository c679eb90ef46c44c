"""What `tare tokens` runs: the questions of an agent, and the repository that they are about."""

from tare.tokens.scenarios.loader import load
from tare.tokens.scenarios.records import Scenario, ServerCall, Suite
from tare.tokens.scenarios.template import scaffold
from tare.tokens.scenarios.workspace import Workspace, open_repository, open_sample

__all__ = [
    "Scenario",
    "ServerCall",
    "Suite",
    "Workspace",
    "load",
    "open_repository",
    "open_sample",
    "scaffold",
]
