"""Recording an agent, and replaying it to weigh a change."""
