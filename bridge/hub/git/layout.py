"""Where a workspace's repository keeps its data and its hooks. Read from files, since running git runs settings."""

import os
import re
from itertools import chain
from pathlib import Path

from bridge.model.places import PROJECT_MARK

_HOOKS_PATH = re.compile(r'^\s*hooksPath\s*=\s*"?([^"\n#;]+)', re.IGNORECASE | re.MULTILINE)
_PROGRAM_SETTING = re.compile(
    r"^(?:\s*\[[^\]\n]*\])*\s*(?:clean|smudge|process|textconv|external|command|driver|program|partialclone|promisor)"
    r"\s*=(?!\s*git-lfs [\w %-]*$)|\[\s*include",
    re.IGNORECASE | re.MULTILINE,
)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def repository_root(workspace: Path) -> Path | None:
    for folder in (workspace, *workspace.parents):
        if os.path.isfile(folder / ".git") or os.path.exists(folder / ".git" / "HEAD"):
            return folder
    return None


def git_folders(workspace: Path) -> list[Path]:
    """The repository's git folder, then the common one if this is a linked worktree."""
    root = repository_root(workspace)
    if root is None:
        return []
    dot_git = root / ".git"
    if dot_git.is_dir():
        real = dot_git.resolve()
        # A link can lead anywhere, like a `.git` file, and has nothing that names it in return.
        return [real] if real.is_relative_to(root) else []
    own = Path(os.path.realpath(root / _text(dot_git).removeprefix("gitdir:").strip().replace("\0", "")))
    # A `.git` file can name any folder. Believe it only if that folder names this one in return.
    if back := _text(own / "gitdir").strip():
        is_linked = os.path.realpath(own / back) == str(dot_git) and own.parent.name == "worktrees"
        return [own, own.parent.parent] if is_linked else []
    worktree = re.search(r"^\s*worktree\s*=\s*(.+)$", _text(own / "config"), re.MULTILINE)
    return [own] if worktree and os.path.realpath(own / worktree[1].strip()) == str(root) else []


def project_apart_from(common: Path) -> list[Path]:
    """For the repository of a stranger's code: the project's git folder, and the checkouts of that."""
    if not (named := _text(common / PROJECT_MARK).removesuffix("\n")):
        return []
    project = Path(named)
    linked = [each.parent / _text(each).strip() for each in project.glob("worktrees/*/gitdir")]
    return [project, *(each.parent.resolve() for each in (project, *linked) if each.name == ".git")]


def is_a_strangers(common: Path) -> bool:
    """Whether this is the git folder of a stranger's code, or of a submodule or other repository within that."""
    around = (git_folders(each)[-1:] for each in common.parents if os.path.lexists(each / ".git"))
    folders = (each for each in (common, *common.parents, *chain(*around)) if each.name == ".git")
    return any(os.path.isfile(each / PROJECT_MARK) for each in folders)


def borrows_for_a_stranger(common: Path) -> bool:
    """The hub's git is not confined, so it would follow a stranger's alternates to the person's own commits."""
    borrows = os.path.lexists(common / "objects/info/alternates") or os.path.islink(common / "objects")
    return borrows and is_a_strangers(common)


def hook_folders(workspace: Path, home: Path) -> list[Path]:
    """The folders that `core.hooksPath` names."""
    root = repository_root(workspace) or workspace
    configs = [home / ".gitconfig", *(folder / "config" for folder in git_folders(workspace))]
    named = [path.strip() for config in configs for path in _HOOKS_PATH.findall(_text(config))]
    return [home / path[2:] if path.startswith("~/") else root / path for path in named]


def names_programs(workspace: Path) -> bool:
    """Whether the repository's own config has a filter, a diff program or an include, which could hide either."""
    patterns = ("config", "config.worktree", "modules/*/config", "modules/*/*/config")
    configs = [file for folder in git_folders(workspace) for pattern in patterns for file in folder.glob(pattern)]
    return any(_PROGRAM_SETTING.search(_text(config)) for config in configs)


def folders_down_to(folder: Path) -> list[Path]:
    """From the top of its repository, where hosts begin to look for a project's settings."""
    top = repository_root(folder) or folder
    return [each for each in (folder, *folder.parents) if each.is_relative_to(top)][::-1]
