"""What an MCP tool does, as the classifier finds or the user declares."""

from enum import StrEnum


class Kind(StrEnum):
    READ = "read"
    """Only returns information."""
    BROWSE = "browse"
    """Moves around in a browser. Clicking, typing and running page scripts are not this."""
    WRITE = "write"
    """Creates, changes or deletes files or code, locally or in a repository."""
    RUN = "run"
    """Runs commands or code, or changes a repository."""
    OTHER = "other"
    """Anything else, and whatever cannot be told."""
