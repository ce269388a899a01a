"""Notes that outlive a session: storing, searching and recalling them. Nothing here loads before its first use."""
