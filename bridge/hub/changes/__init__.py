"""A session's changes: showing, committing, merging and discarding them."""
