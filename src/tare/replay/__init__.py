"""Recording an agent, and replaying it to measure what a change costs."""
