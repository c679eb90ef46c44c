"""The settings that would have lowered a history's bill, and what they save together."""
