"""The lock of the real Codex."""

from pathlib import Path

FOLDER = Path(__file__).parent
