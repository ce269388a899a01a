"""Names in the store's folder. They stand apart, since a hub looks for unfinished work before it needs the rest."""

HISTORIES = "histories"
NO_REPOSITORY = "empty.git"
"""An empty git folder in the store, through which git reads the `.gitignore` files of a folder that has none."""
NOTES = "notes.json"
