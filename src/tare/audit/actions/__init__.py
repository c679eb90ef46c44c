"""What a history's owner could change to pay less, and where to look."""
