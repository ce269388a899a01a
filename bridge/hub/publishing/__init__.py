"""Pushing a session's work, its pull request, and sessions that begin from an issue or a pull request."""
