"""The ways in which a session begins, or goes on elsewhere."""
