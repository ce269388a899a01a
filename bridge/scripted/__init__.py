"""A scripted model on loopback that the real hosts accept in place of their vendors."""
