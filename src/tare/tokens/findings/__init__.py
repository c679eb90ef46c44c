"""What result files show, as the records that `--json` prints. Nothing here lays out a report."""
