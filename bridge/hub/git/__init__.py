"""The hub's own use of git, in folders that an agent controls. Everything here blocks."""
