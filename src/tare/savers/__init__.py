"""Tools that claim to save tokens. Each is a folder with a `saver.toml`."""

from tare.savers.interface import (
    ROLES,
    Claim,
    Driver,
    Installation,
    McpCall,
    RecordedResult,
    Replayed,
    Role,
    SaverFault,
    Task,
    Workplace,
    route,
)
from tare.savers.rewriters import Rewriter
from tare.savers.saver import Saver, started
from tare.savers.selection import bundled, select
from tare.savers.site import Site
from tare.savers.standing_costs import HookCost, SaverStanding, standing
from tare.savers.status import statuses
from tare.savers.template import scaffold
from tare.savers.versions import npm_package

__all__ = [
    "ROLES",
    "Claim",
    "Driver",
    "HookCost",
    "Installation",
    "McpCall",
    "RecordedResult",
    "Replayed",
    "Rewriter",
    "Role",
    "Saver",
    "SaverFault",
    "SaverStanding",
    "Site",
    "Task",
    "Workplace",
    "bundled",
    "npm_package",
    "route",
    "scaffold",
    "select",
    "standing",
    "started",
    "statuses",
]
