"""Made-up runs, in the layout of a job of Harbor 0.26.0."""

import json
from pathlib import Path
from typing import Any

MODEL = "claude-sonnet-4-5"


def step(
    fresh: int = 100,
    written: int = 2000,
    read: int = 30_000,
    output: int = 400,
    model: str = MODEL,
    text: str = "Done.",
) -> dict[str, Any]:
    metrics = {
        "prompt_tokens": fresh + written + read,
        "completion_tokens": output,
        "cached_tokens": read,
        "extra": {"cache_creation_input_tokens": written, "service_tier": "standard"},
    }
    return {"source": "agent", "model_name": model, "message": text, "metrics": metrics}


def write_run(
    job: Path,
    name: str,
    task: str,
    steps: list[dict[str, Any]],
    *,
    agent: dict[str, Any] | None = None,
    reward: float | None = 1,
    error: str | None = None,
    trajectory: bool = True,
) -> Path:
    """Harbor's own dollars are always zero here, as they can be in a real job."""
    folder = job / name
    (folder / "agent").mkdir(parents=True)
    config: dict[str, Any] = {
        "task": {"path": f"tasks/{task}"},
        "trial_name": name,
        "timeout_multiplier": 1.0,
        "agent": {"name": "claude-code", "model_name": f"anthropic/{MODEL}", "kwargs": {}},
    }
    config["agent"] |= agent or {}
    totals = {
        total: sum(each["metrics"][part] for each in steps)
        for total, part in (
            ("n_input_tokens", "prompt_tokens"),
            ("n_cache_tokens", "cached_tokens"),
            ("n_output_tokens", "completion_tokens"),
        )
    }
    result = {
        "task_name": task,
        "trial_name": name,
        "config": config,
        "started_at": "2026-06-01T10:00:00Z",
        "agent_result": totals | {"cost_usd": 0.0},
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        "exception_info": error and {"exception_type": error},
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "result.json").write_text(json.dumps(result))
    if trajectory:
        (folder / "agent/trajectory.json").write_text(json.dumps({"steps": steps}))
    return folder
