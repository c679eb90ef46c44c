"""Each host's rules for showing tools and their results to its model."""

from tare.hosts.profiles.claude_code import ClaudeCodeProfile
from tare.hosts.profiles.codex import CodexProfile
from tare.hosts.profiles.raw import Profile, ShownOutput

PROFILES: dict[str, Profile] = {
    "claude-code": ClaudeCodeProfile(),
    "codex": CodexProfile(),
    "raw": Profile(),
}

__all__ = ["PROFILES", "Profile", "ShownOutput"]
