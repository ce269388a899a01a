"""Routed sessions: who does each request, and the user's settings for that."""
