"""What each saver is worth on a history. No recorded command is ever run."""
