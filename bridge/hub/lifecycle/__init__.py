"""The ways in which a session begins, gets a message, or goes on elsewhere."""
