"""Changes to a coding agent's own settings, and what each would have done to a history's bill."""

from tare.whatifs.choices import EFFORT, SIMULATED, Choice, parse_choices

__all__ = ["EFFORT", "SIMULATED", "Choice", "parse_choices"]
