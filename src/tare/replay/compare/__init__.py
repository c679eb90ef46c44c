"""Two real recordings side by side, by what the provider billed."""
