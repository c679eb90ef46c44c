"""Finding and reading the files in which agents and apps keep their conversations."""
