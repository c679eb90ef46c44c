"""Billed trials: a real coding agent on tasks, with and without one change."""
