"""The parts of the disk that a session treats differently. The policy and the sandbox work from the same list."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Places:
    """Absolute paths. A folder stands for everything below it, and a `*` in a pattern for part of one name."""

    workspace: str
    home: str
    folders: tuple[str, ...] = ()
    """More that counts as the workspace: granted folders."""
    git_folders: tuple[str, ...] = ()
    """The repository's own folders when they lie outside the workspace, as a worktree's do."""
    scratch: tuple[str, ...] = ()
    """Patterns. Writable from `plan` up."""
    system: tuple[str, ...] = ()
    """Readable unasked, except where they hold the user's home."""
    readable: tuple[str, ...] = ()
    """Patterns. Toolchains, dependency sources, skills and attachments, readable unasked."""
    secrets: tuple[str, ...] = ()
    """Patterns."""
    control_names: tuple[str, ...] = ()
    """Relative paths that mark a control file at any depth of a project."""
    control: tuple[str, ...] = ()
    """Patterns. Control files that no name gives away."""
