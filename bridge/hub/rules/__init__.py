"""rules.toml: its format, and the rules in force as it changes."""
