"""What a new worktree gets besides its tracked files: dependencies, included files and submodules."""
