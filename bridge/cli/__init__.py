"""The terminal door onto the hub."""
