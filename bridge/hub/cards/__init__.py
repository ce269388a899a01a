"""Permissions, questions and plans that wait for a person."""
