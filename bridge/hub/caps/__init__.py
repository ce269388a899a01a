"""Bounds on sessions that nobody watches: the highest mode, refused cards and spending limits."""
