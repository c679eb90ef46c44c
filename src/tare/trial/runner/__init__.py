"""Running a trial. Harbor runs the agents; tare owns the order, arms, cap and sandbox."""
