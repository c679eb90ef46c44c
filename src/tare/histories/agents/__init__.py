"""One folder for each coding agent: its files, its tools and its settings."""
