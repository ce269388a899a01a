"""Asking the A2A agents that config.toml names."""
