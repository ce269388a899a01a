"""A session's record: storing its events, streaming them, and closing it after a crash."""
