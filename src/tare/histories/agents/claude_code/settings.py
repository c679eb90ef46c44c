"""The entries of Claude Code's settings that bring a what-if about."""

from tare.conversation import BYTES_A_TOKEN

COMPACTION_MARGIN = 40_000
"""Claude Code compacts 33,000 tokens below `autoCompactWindow`, so within a step of this."""
_WINDOWS = range(100_000, 1_000_001)
"""Claude Code ignores any other value of `autoCompactWindow`, and says nothing."""


def entries(key: str, value: int | str) -> dict[str, object] | None:
    match key, value:
        case "compact-at", int(tokens) if tokens + COMPACTION_MARGIN in _WINDOWS:
            return {"autoCompactWindow": tokens + COMPACTION_MARGIN}
        case "cache", _:
            return {"promptCacheTtl": value, "subagentPromptCacheTtl": value}
        case "main-cache", _:
            return {"promptCacheTtl": value}
        case "output-cap", int(tokens):
            return {"bashOutputMaxChars": tokens * BYTES_A_TOKEN}
        case "model", _:
            return {"model": value}
        case "effort", _:  # a top-level effortLevel does nothing on the default model
            return {"env": {"CLAUDE_CODE_EFFORT_LEVEL": value}}
    return None
