"""OpenCode 1. What both versions use is one folder up."""
