"""GitHub's API, by way of the user's `gh`. It knows nothing of sessions."""
