"""The state of each bundled saver, for `tare doctor`. Nothing is installed."""

from tare import environments
from tare.environments import ToolStatus
from tare.errors import SetupError
from tare.savers.saver import Saver
from tare.savers.selection import bundled
from tare.savers.versions import read_version


def statuses() -> list[ToolStatus]:
    return [_status(saver) for saver in bundled()]


def _status(saver: Saver) -> ToolStatus:
    name, role = saver.name, saver.role
    if saver.needs_environment and not environments.is_ready(saver.file.parent):
        command = "tare tokens" if saver.manifest.default else f"tare tokens --with {name}"
        remedy = f"run `{command}`"
        return ToolStatus(name, role, "not set up", origin=saver.origin, remedy=remedy)
    try:
        program, environment = saver.installed()
    except SetupError as error:
        return ToolStatus(name, role, "unavailable", remedy=str(error))
    version = read_version(saver.manifest, program, environment)
    return ToolStatus(name, role, "ready", version, saver.origin)
