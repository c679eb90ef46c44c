"""Telling a Harbor job's arms apart, and naming them.

Harbor's own summary goes by agent and model, so it merges arms that differ in anything else.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from tare.trial.judge.result import BASELINE

ARM_VARIABLE = "TARE_ARM"
"""In an agent's `env`, it names the arm."""
_OF_ONE_RUN = ("task", "trial_name", "trials_dir", "job_id", "source_trial")
_MAX_NAME = 48

Settings = Mapping[str, object]


def identity(config: Mapping[str, Any]) -> bytes:
    """A run's configuration without what is its own, so equal exactly for the runs of one arm."""
    shared = {key: value for key, value in config.items() if key not in _OF_ONE_RUN}
    return msgspec.json.encode(shared, order="sorted")


def name_arms(identities: Sequence[bytes]) -> dict[bytes, str]:
    """Name each arm by the settings that set it apart. One that adds nothing is the baseline."""
    arms = {each: dict(_flattened(msgspec.json.decode(each))) for each in sorted(identities)}
    names: dict[bytes, str] = {}
    for each, settings in arms.items():
        # Empty and absent settings are the same, so such configurations are one arm.
        twin = next((other for other in names if arms[other] == settings), None)
        if twin:
            names[each] = names[twin]
            continue
        name = stem = _name(settings, list(arms.values()))
        count = 1
        while name in names.values():
            count += 1
            name = f"{stem} ({count})"
        names[each] = name
    return names


def _name(settings: Settings, arms: Sequence[Settings]) -> str:
    if given := settings.get(f"agent.env.{ARM_VARIABLE}"):
        return str(given)
    own = [key for key, value in settings.items() if any(x.get(key) != value for x in arms)]
    name = ",".join(_label(key, settings[key]) for key in own) or BASELINE
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 3]}..."


def _label(key: str, value: object) -> str:
    if key in ("agent.name", "agent.model_name"):
        return str(value)
    if isinstance(value, list):
        value = "+".join(str(x.get("name", "...") if isinstance(x, dict) else x) for x in value)
    return f"{key.rpartition('.')[2]}={value}"


def _flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None and (value != [] or prefix.startswith("agent.kwargs.")):
            yield f"{prefix}{key}", value
