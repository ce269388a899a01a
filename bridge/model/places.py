"""The parts of the disk that a session treats differently. The policy and the sandbox work from the same list."""

from dataclasses import dataclass

PROJECT_MARK = "bridge-project"
"""The file by which the repository of a stranger's code names the project's git folder. No command sees it."""
STYLE_FOLDER = ".bridge/style"
"""In a project, the files of its style guide. Only the hub writes them, and only for a person."""


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_style_file(path: str) -> bool:
    return f"/{STYLE_FOLDER}/" in f"/{path.lower()}/"


@dataclass(frozen=True, slots=True)
class Places:
    """Absolute paths. A folder stands for everything below it, and a `*` in a pattern for part of one name."""

    workspace: str
    home: str
    data: str
    """The hub's data folder."""
    scratch_folder: str
    repository: str | None = None
    """The top of the repository, when the workspace is only a part of it."""
    origin: str | None = None
    """The folder that the workspace stands in for, when it is in a worktree."""
    folders: tuple[str, ...] = ()
    """More that counts as the workspace: granted folders."""
    git_folders: tuple[str, ...] = ()
    """The repository's own folders when they lie outside the workspace, as a worktree's do."""
    scratch: tuple[str, ...] = ()
    """Patterns. Writable from `plan` up."""
    system: tuple[str, ...] = ()
    """Readable unasked, except where they hold the user's home."""
    readable: tuple[str, ...] = ()
    """Patterns. Toolchains, skills and attachments, readable unasked."""
    saved: tuple[str, ...] = ()
    """Patterns. Where the work of all sessions is kept. Of it, only what another field names inside is readable."""
    plans: tuple[str, ...] = ()
    """The hosts' folders of plans. A new file in one is scratch."""
    caches: tuple[str, ...] = ()
    """Dependency caches: readable unasked, and writable through an overlay."""
    throwaway: tuple[str, ...] = ()
    """Folders in which toolchains keep locks and logs. A confined command gets empty ones."""
    secrets: tuple[str, ...] = ()
    """Patterns."""
    blocked: tuple[str, ...] = ()
    """More secrets, as patterns with all the wildcards of a deny rule. Finding them takes a search."""
    control_names: tuple[str, ...] = ()
    """Relative paths that mark a control file at any depth of a project."""
    control: tuple[str, ...] = ()
    """Patterns. The control files of the workspace's top folder, and those that no name gives away."""
    hub_code: tuple[str, ...] = ()
    """What the running hub loads its code from. All of it is in `control` too."""
    stranger: bool = False
    """The code is a stranger's, so its commands see nothing of the person's in the project or its git folder."""
    apart: tuple[str, ...] = ()
    """For a stranger's code: the project's git folder and its checkouts."""
    git_runs_programs: bool = False
    """The repository's own config names a program that even git's reading commands run."""

    @property
    def roots(self) -> tuple[str, ...]:
        """All that counts as the workspace."""
        return self.workspace, *self.folders, *self.git_folders

    def holds(self, path: str) -> bool:
        return any(is_within(path, root) for root in self.roots)
