"""OpenCode 2, driven through one `opencode serve --stdio` for each session."""
