"""Confining and ending processes."""
