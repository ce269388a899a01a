"""Decides on a call. Plain synchronous functions; facts about the disk are passed in."""
