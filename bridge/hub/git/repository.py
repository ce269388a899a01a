"""A real repository. Git is run in it only for refs and history: files are handled on a `Stage`."""

import os
import stat
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from bridge.hub.git import layout as git_layout
from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.git.settings import RepositorySettings
from bridge.model.errors import Conflict

_IN_PROGRESS = {
    "rebase-apply/applying": "am",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def read_regular(path: Path) -> tuple[bytes, int] | None:
    """The content and the date. Opening a pipe in the usual way would wait for ever."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return None
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(), status.st_mtime_ns
    finally:
        os.close(descriptor)


def pointer_in(file: Path) -> str:
    """What a file such as HEAD or `gitdir` names. Empty if there is none."""
    found = read_regular(file)
    return os.fsdecode(found[0]).rstrip("\r\n").replace("\0", "") if found else ""


class Repository:
    def __init__(self, root: Path, own: Path, common: Path, env: Mapping[str, str]) -> None:
        """`own` holds HEAD and the index of the files in `root`. It differs from `common` in a linked worktree."""
        if os.path.realpath(own / pointer_in(own / "commondir")) != str(common):
            raise Conflict(f"{own / 'commondir'} does not lead to {common}. Check that file, and restore it.")
        if git_layout.borrows_for_a_stranger(common):
            raise Conflict(
                f"{common} is part of a stranger's code and borrows another repository's objects, so bridge does not "
                "use it. Remove its objects/info/alternates."
            )
        self.root, self.own, self.common = root, own, common
        self.env = without_programs_in(env, root, common.parent if common.name == ".git" else common)
        # A partial clone would fetch what it lacks, with a program that its config names.
        self.git = Git.of_user(own, self.env).with_env(GIT_DIR=own, GIT_ALLOW_PROTOCOL="none", GIT_NO_LAZY_FETCH="1")

    @classmethod
    def containing(cls, folder: Path, env: Mapping[str, str]) -> "Repository | None":
        root = git_layout.repository_root(folder)
        if root is None:
            return None
        if not (folders := git_layout.git_folders(folder)):
            raise Conflict(
                f"{root / '.git'} leads to a git folder that does not name {root} in return, so bridge does not use "
                "it. Check that file. If the project was moved, run `git worktree repair`."
            )
        return cls(root, folders[0], folders[-1], env)

    @cached_property
    def settings(self) -> RepositorySettings:
        return RepositorySettings(self.git)

    def commit_named(self, name: str) -> str | None:
        return self.git.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def head_ref(self) -> str | None:
        return self.git.ask("symbolic-ref", "--quiet", "HEAD")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git.ask("merge-base", "--is-ancestor", older, newer) is not None

    def in_progress(self) -> str | None:
        """Two sentences on the git command that has stopped halfway here, if one has."""
        command = next((command for name, command in _IN_PROGRESS.items() if (self.own / name).exists()), None)
        # Between the commits of a series, only the list of what is left tells of it.
        if not command and (todo := pointer_in(self.own / "sequencer/todo")):
            command = "revert" if todo.startswith("revert") else "cherry-pick"
        return command and (
            f"A {'`git am`' if command == 'am' else command} is in progress in {self.root}. Finish it with "
            f"`git {command} --continue`, or drop it with `git {command} --abort`."
        )

    def prefix_of(self, folder: Path) -> str:
        return "" if folder == self.root else f"{folder.relative_to(self.root)}/"

    def writing(self, *refs: str) -> Git:
        """Git for a change of `refs`. It appends to their logs, and would do so through a link to any file."""
        for ref in refs:
            folder = self.own if ref == "HEAD" else self.common
            for path in (folder / ref, folder / "logs" / ref):
                if not Path(os.path.realpath(path)).is_relative_to(self.common):
                    raise Conflict(f"{path} leads out of the git folder through a link. Remove that link.")
        # Newer versions also take hooks from the config, where `core.hooksPath` does not reach them.
        if odd := [name for name in self.settings.hooks if "=" in name]:
            raise Conflict(f"The hook `{odd[0]}` in git's config cannot be turned off. Rename or remove it.")
        return self.git.with_settings(*(f"hook.{name}.enabled=false" for name in self.settings.hooks))
