"""The lock of the real Codex."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent
VERSION: str = json.loads((FOLDER / "package.json").read_bytes())["dependencies"]["@openai/codex"]
