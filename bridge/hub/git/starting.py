"""What a worktree starts from: the project's last commit for its branch, and a snapshot for its files.

The snapshot holds what the person has not committed, so no ref leads to it, and no push can publish it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.git.differences import Difference, TreeEntry
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git, lines, without_programs_in
from bridge.hub.git.stage import Stage, Unstaged
from bridge.hub.git.strangers import control_changes
from bridge.hub.git.supplied import without_dependencies
from bridge.model.errors import Conflict, NotFound, TooLarge
from bridge.model.worktrees import Base, Worktree

MAX_NEW_FILES = 20_000
MAX_NEW_BYTES = 500 << 20

_SNAPSHOT = "Start from the project's uncommitted files"
_UNLOCKED_MARKS = ("git-crypt/keys", "crypt")
"""git-crypt and transcrypt keep these in the git folder while a checkout decrypts."""
DEPENDENCIES = (
    *("node_modules/", "bower_components/", ".venv/", "venv/", "__pycache__/", ".tox/", ".mypy_cache/"),
    *(".pytest_cache/", ".ruff_cache/", ".gradle/", ".next/", ".nuxt/", ".terraform/", ".cache/", ".DS_Store"),
)


@dataclass(frozen=True)
class Beginning:
    """How a worktree is to begin, if not as a nameless copy of the project's files."""

    title: str = ""
    base: Base | None = None
    trusted_commit: str | None = None
    """For a stranger's code: the commit whose control files it gets."""
    control_names: tuple[str, ...] = ()
    unvouched_urls: frozenset[str] = frozenset()
    """The addresses that commands added to the project's settings. A copy of those would pass for the person's."""


def first_commits(stage: Stage, is_private: bool, beginning: Beginning) -> tuple[str, str]:
    """That of the branch, and that of the files."""
    for commit in filter(None, (beginning.base.commit if beginning.base else None, beginning.trusted_commit)):
        if not stage.repository.commit_named(commit):
            raise NotFound(f"The repository no longer has {commit[:8]}, which it began from. Start a new session.")
    if beginning.trusted_commit and any((stage.repository.common / each).is_dir() for each in _UNLOCKED_MARKS):
        raise Conflict(
            "This repository's encrypted files are unlocked, so a stranger's code would get them in plain text. "
            "Start the session in a clone that is locked."
        )
    start, base = (beginning.base.commit,) * 2 if beginning.base else starting_commits(stage, is_private)
    if beginning.trusted_commit and (
        changes := control_changes(stage, base, beginning.trusted_commit, beginning.control_names)
    ):
        base = stage.commit_as_bridge(stage.tree_with(base, (each.new for each in changes)), start, _SNAPSHOT)
    return start, base


def private_repository(origin: Path, folder: Path, env: Mapping[str, str]) -> Repository:
    """Made in `folder`, for files that have none."""
    folder.mkdir()
    Git.of_user(folder, without_programs_in(env, origin))("init", "--quiet", "--bare", "--template=", ".")
    (folder / "info").mkdir()
    (folder / "info/exclude").write_text("".join(f"{pattern}\n" for pattern in DEPENDENCIES))
    # Nobody chose git for these files, so it must hand them back byte for byte.
    (folder / "info/attributes").write_text("* -text -filter -ident !working-tree-encoding\n")
    return Repository(origin, folder, folder, env)


def _with_inner_repositories(files: Stage) -> Unstaged:
    """Git looks into an inner repository once the index has a path in it. Those paths then count as deleted."""
    empty = files.git("hash-object", "-w", "--stdin")
    entered: set[str] = set()
    while new := set((unstaged := files.unstaged()).repositories) - entered:
        files.put(TreeEntry(f"{path}/.bridge-absent", "100644", empty) for path in new)
        entered |= new
    return unstaged


def starting_commits(stage: Stage, is_private: bool) -> tuple[str, str]:
    """That of the branch, and that of the files."""
    files = stage.holding_index()
    unstaged = _with_inner_repositories(files) if is_private else files.unstaged()
    unstaged = without_dependencies(files, unstaged)
    if len(unstaged.untracked) > MAX_NEW_FILES or sum(map(files.size_of, unstaged.untracked)) > MAX_NEW_BYTES:
        raise TooLarge(
            f"{stage.repository.root} has too much outside git to copy: the limits are {MAX_NEW_FILES:,} files and "
            f"{MAX_NEW_BYTES >> 20} MiB. List what the session does not need in a .gitignore there, choose a smaller "
            "folder, or go without a worktree."
        )
    files.take_all(unstaged)
    files.take_unfiltered()
    head, tree = stage.repository.commit_named("HEAD"), files.tree()
    if is_private:
        return (stage.commit_as_bridge(tree, None, _SNAPSHOT),) * 2
    start = head or stage.commit_as_bridge(stage.tree_of(None), None, "Start from nothing")
    return start, start if stage.tree_of(start) == tree else stage.commit_as_bridge(tree, start, _SNAPSHOT)


def start_ref(worktree: Worktree) -> str:
    return f"refs/bridge/start/{worktree.name}"


def protect_from_gc(stage: Stage, worktree: Worktree, start: str) -> None:
    """`git gc` leaves a pack alone if a `.keep` file lies beside it, whether or not a ref leads into it."""
    stage.repository.writing(start_ref(worktree))("update-ref", start_ref(worktree), start)
    if worktree.trusted_commit:
        trusted = f"{start_ref(worktree)}-trusted"
        stage.repository.writing(trusted)("update-ref", trusted, worktree.trusted_commit)
    if worktree.base != start:
        prefix = Path(worktree.repository, "objects/pack", f"pack-bridge-{worktree.name}")
        name = stage.repository.git(
            "pack-objects", "-q", "--revs", str(prefix), feed=lines((worktree.base, f"^{start}"))
        )
        Path(f"{prefix}-{name}.keep").touch()


def leave_to_gc(repository: Repository, worktree: Worktree) -> None:
    for ref in (start_ref(worktree), *[f"{start_ref(worktree)}-trusted"] * worktree.is_strangers):
        repository.writing(ref)("update-ref", "--no-deref", "-d", ref)
    for file in (repository.common / "objects/pack").glob("*.keep"):
        if file.name.rpartition("-")[0] == f"pack-bridge-{worktree.name}":
            file.unlink()


def personal_changes(stage: Stage, worktree: Worktree) -> list[Difference]:
    """What the person had not committed when the worktree was made. A folder without git has no such thing."""
    if worktree.is_private or worktree.start == worktree.base:
        return []
    if worktree.start:
        return stage.between(worktree.start, worktree.base)
    header, _, message = stage.git("cat-file", "commit", worktree.base).partition("\n\n")
    if message != _SNAPSHOT or "<bridge@localhost>" not in header:
        return []
    return stage.between(stage.tree_of(stage.repository.commit_named(f"{worktree.base}^")), worktree.base)
