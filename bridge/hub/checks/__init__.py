"""The project's own commands, which the hub runs itself: `setup` in a new worktree, and `check` on a result."""
