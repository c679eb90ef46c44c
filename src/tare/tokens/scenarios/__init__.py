"""What `tare tokens` runs: the questions of an agent, and the repository that they are about."""

from tare.tokens.scenarios.commands import of_commands
from tare.tokens.scenarios.loader import load
from tare.tokens.scenarios.records import ANY_EXIT, Scenario, ServerCall, Suite
from tare.tokens.scenarios.template import scaffold
from tare.tokens.scenarios.workspace import Workspace, open_repository, open_sample

__all__ = [
    "ANY_EXIT",
    "Scenario",
    "ServerCall",
    "Suite",
    "Workspace",
    "load",
    "of_commands",
    "open_repository",
    "open_sample",
    "scaffold",
]
