"""The folder in which a session works, and what has changed in it."""
