"""Harbor's Claude Code and Codex, with savers installed. It imports no tare.

Harbor has no option for a saver's programs or plugin, so an arm with savers brings a kit: an
archive that unpacks at the root, with a script that wraps the agent's command.
"""

from pathlib import Path
from typing import Any

from harbor.agents.installed import claude_code, codex
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.environments.base import BaseEnvironment

_KIT = "/opt/tare"


class _WithKit(BaseInstalledAgent):
    _prefix = ""

    async def setup(self, environment: BaseEnvironment) -> None:
        await super().setup(environment)
        await environment.upload_file(Path(self.extra_env["TARE_KIT"]), "/tmp/kit.tar")
        unpack = "tar -xf /tmp/kit.tar -C / --no-same-owner --skip-old-files && rm /tmp/kit.tar"
        await self.exec_as_root(environment, f"{unpack} && chmod -R a+rwX {_KIT}")
        await self.exec_as_agent(environment, f"bash -e {_KIT}/setup.sh")
        self._prefix = f". {_KIT}/launch.sh; "

    async def exec_as_agent(
        self, environment: BaseEnvironment, command: str, *args: Any, **kwargs: Any
    ) -> Any:
        return await super().exec_as_agent(environment, self._prefix + command, *args, **kwargs)


class ClaudeCode(_WithKit, claude_code.ClaudeCode):
    pass


class Codex(_WithKit, codex.Codex):
    pass
