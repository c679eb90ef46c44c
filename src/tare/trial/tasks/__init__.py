"""Harbor tasks for a trial: the bundled sample, and those made from a repository's commits."""

from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "sample"
