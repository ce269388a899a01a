"""The commit that a worktree starts from: the project's files as they are now."""

from collections.abc import Mapping
from pathlib import Path

from bridge.hub.git.differences import Entry
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.git.stage import Stage, Unstaged
from bridge.model.errors import TooLarge

MAX_NEW_FILES = 20_000
MAX_NEW_BYTES = 500 << 20

_DEPENDENCIES = (
    *("node_modules/", "bower_components/", ".venv/", "venv/", "__pycache__/", ".tox/", ".mypy_cache/"),
    *(".pytest_cache/", ".ruff_cache/", ".gradle/", ".next/", ".nuxt/", ".terraform/", ".cache/", ".DS_Store"),
)


def private_repository(origin: Path, folder: Path, env: Mapping[str, str]) -> Repository:
    """Made in `folder`, for files that have none."""
    folder.mkdir()
    Git.of_user(folder, without_programs_in(env, origin))("init", "--quiet", "--bare", "--template=", ".")
    (folder / "info").mkdir()
    (folder / "info/exclude").write_text("".join(f"{pattern}\n" for pattern in _DEPENDENCIES))
    # Nobody chose git for these files, so it must hand them back byte for byte.
    (folder / "info/attributes").write_text("* -text -filter -ident !working-tree-encoding\n")
    return Repository(origin, folder, folder, env)


def _with_inner_repositories(files: Stage) -> Unstaged:
    """Git looks into an inner repository once the index has a path in it. Those paths then count as deleted."""
    empty = files.git("hash-object", "-w", "--stdin")
    entered: set[str] = set()
    while new := set((unstaged := files.unstaged()).repositories) - entered:
        files.put(Entry(f"{path}/.bridge-absent", "100644", empty) for path in new)
        entered |= new
    return unstaged


def starting_commit(stage: Stage, is_private: bool) -> str:
    files = stage.holding_index()
    unstaged = _with_inner_repositories(files) if is_private else files.unstaged()
    if len(unstaged.untracked) > MAX_NEW_FILES or sum(map(files.size_of, unstaged.untracked)) > MAX_NEW_BYTES:
        raise TooLarge(
            f"{stage.repository.root} has too much outside git to copy: the limits are {MAX_NEW_FILES:,} files and "
            f"{MAX_NEW_BYTES >> 20} MiB. List what the session does not need in a .gitignore there, choose a smaller "
            "folder, or go without a worktree."
        )
    files.take_all(unstaged)
    head, tree = stage.repository.commit_named("HEAD"), files.tree()
    if head and stage.tree_of(head) == tree:
        return head
    return stage.commit_as_bridge(tree, head, "Start from the project's uncommitted files")
