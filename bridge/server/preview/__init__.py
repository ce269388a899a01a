"""A session's dev server in the person's browser, held to what the session itself can reach."""
