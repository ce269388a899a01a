"""The commands and their options. Each imports its own work when run, so that `--help` and `check` start quickly."""
