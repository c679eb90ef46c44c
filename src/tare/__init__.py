"""tare measures what an AI agent costs to run. The Python API is `tare.api`."""
