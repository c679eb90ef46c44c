"""The two arms of a trial, each as an entry of a Harbor job's `agents`."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tare import savers as saver_files
from tare.errors import InputError
from tare.savers import Saver
from tare.trial.judge import ARM_VARIABLE, BASELINE
from tare.trial.runner.agents import TrialAgent
from tare.trial.runner.harbor import Json
from tare.trial.runner.kit import SaverKit
from tare.trial.runner.packing import PackedSaver
from tare.whatifs import EFFORT, SIMULATED, Choice, parse_choices

_CREDENTIAL = re.compile(r"(?i)(^|_)(API_?KEY|TOKEN|SECRET|PASSWORD|ACCESS_KEY|BASE_URL)$")


@dataclass(frozen=True)
class SettingsFile:
    name: str
    settings: Json


@dataclass(frozen=True)
class Change:
    """All that sets an arm apart from the baseline, which is the empty change."""

    savers: tuple[Saver, ...] = ()
    what_ifs: tuple[Choice, ...] = ()
    settings: tuple[SettingsFile, ...] = ()

    @property
    def name(self) -> str:
        names = [x.name for x in self.savers] + [str(x) for x in self.what_ifs]
        name = "+".join([*names, *(x.name for x in self.settings)])
        return f"with {name}" if name == BASELINE else name or BASELINE

    def what_if(self, key: str) -> Choice | None:
        return next((x for x in self.what_ifs if x.key == key), None)

    def parts(self) -> list["Change"]:
        """The savers together, and each other change alone."""
        parts = [Change(savers=self.savers)] if self.savers else []
        parts += [Change(what_ifs=(x,)) for x in self.what_ifs]
        return parts + [Change(settings=(x,)) for x in self.settings]


def read_change(
    agent: TrialAgent,
    savers: Sequence[str | Path],
    what_ifs: Sequence[str],
    settings: Sequence[Path],
) -> Change:
    if not (savers or what_ifs or settings):
        raise InputError(
            "name a change to try: --with SAVER, --what-if KEY=VALUE or --settings FILE"
        )
    change = Change(
        tuple(saver_files.select(savers)) if savers else (),
        tuple(parse_choices(what_ifs, (*SIMULATED, EFFORT))),
        tuple(_read_settings(agent, file) for file in settings),
    )
    if change.what_if("cache"):
        raise InputError(
            "a trial cannot try `cache`, since a task never pauses; "
            "`tare audit --what-if` prices it on your history"
        )
    return change


def _read_settings(agent: TrialAgent, file: Path) -> SettingsFile:
    settings = agent.read_settings(file)
    try:
        json.dumps([file.name, settings], allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{file}: settings reach the agent as JSON, which cannot hold a date, an infinite "
            f"number, NaN or broken text; remove it ({error})"
        ) from error
    if name := _credential_in(settings):
        raise InputError(
            f"{file}: remove {name}: the agent can read its settings, and tare's relay holds "
            "the provider's key and address"
        )
    return SettingsFile(file.name, settings)


def _credential_in(settings: Json) -> str | None:
    for name, value in settings.items():
        if isinstance(value, str) and _CREDENTIAL.search(name):
            return name
        if isinstance(value, dict) and (inner := _credential_in(value)):
            return f"{name}.{inner}"
    return None


@dataclass(frozen=True)
class Arm:
    """One side of a trial: an agent and a model, with or without a change."""

    agent: TrialAgent
    version: str
    """The agent's version."""
    baseline_model: str
    change: Change = Change()
    kit: SaverKit | None = None

    @property
    def name(self) -> str:
        return self.change.name

    @property
    def savers(self) -> tuple[PackedSaver, ...]:
        return self.kit.savers if self.kit else ()

    @property
    def model(self) -> str:
        """The model that the arm uses. Harbor passes it as a flag, which overrides a
        settings file.
        """
        if asked := self.change.what_if("model"):
            return str(asked.value)
        named = (x.settings.get("model") for x in reversed(self.change.settings))
        return str(next(filter(None, named), self.baseline_model))

    def only(self, change: Change) -> "Arm":
        return replace(self, change=change, kit=self.kit if change.savers else None)

    def entry(self) -> Json:
        """The arm as an entry of a Harbor job's `agents`."""
        agent = self.agent
        layers = [x.settings for x in self.change.settings]
        layers += [agent.setting(x) for x in self.change.what_ifs if x.key != "model"]
        own = {
            "model_name": f"{agent.vendor}/{self.model}",
            "env": {ARM_VARIABLE: self.name},
            # Web search runs on the provider's side, where neither the sandbox nor the cap reach.
            "kwargs": {
                "version": self.version,
                "disable_web_search": True,
                "config": merged(*layers),
            },
        }
        if not self.kit:
            return merged({"name": agent.name}, agent.entry(self.model), own)
        with_kit = {
            "import_path": f"tare_agents:{agent.harbor_class}",
            "env": {"TARE_KIT": str(self.kit.archive.absolute())},
        }
        return merged(with_kit, agent.entry(self.model), own)


def merged(*layers: Json) -> Json:
    """Tables are joined at every depth, and a later value replaces an earlier one."""
    result: Json = {}
    for layer in layers:
        for key, value in layer.items():
            are_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if are_tables else value
    return result
