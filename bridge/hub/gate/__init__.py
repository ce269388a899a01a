"""The way of a call: gathering its facts, deciding on it, and starting it."""
