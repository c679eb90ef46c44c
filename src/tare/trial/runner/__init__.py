"""Running a trial. Harbor runs the agents; tare owns the order, the arms, the cap and the walls."""
