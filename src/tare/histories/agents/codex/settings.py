"""The entries of Codex's settings that bring a what-if about."""

_NAMES = {
    "compact-at": "model_auto_compact_token_limit",
    "output-cap": "tool_output_token_limit",
    "model": "model",
    "effort": "model_reasoning_effort",
}


def entries(key: str, value: int | str) -> dict[str, object] | None:
    return {_NAMES[key]: value} if key in _NAMES else None
