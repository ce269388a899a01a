"""Where a workspace's repository keeps its data and its hooks. Read from files, since running git runs settings."""

import os
import re
from pathlib import Path

_HOOKS_PATH = re.compile(r'^\s*hooksPath\s*=\s*"?([^"\n#;]+)', re.IGNORECASE | re.MULTILINE)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def repository_root(workspace: Path) -> Path | None:
    return next((folder for folder in (workspace, *workspace.parents) if os.path.exists(folder / ".git")), None)


def git_folders(workspace: Path) -> list[Path]:
    """The repository's git folder, then the common one if this is a linked worktree."""
    root = repository_root(workspace)
    if root is None:
        return []
    dot_git = root / ".git"
    if dot_git.is_dir():
        return [dot_git.resolve()] if os.path.exists(dot_git / "HEAD") else []
    own = Path(os.path.realpath(root / _text(dot_git).removeprefix("gitdir:").strip().replace("\0", "")))
    # A `.git` file can name any folder. Believe it only if that folder names this one in return.
    if back := _text(own / "gitdir").strip():
        is_linked = os.path.realpath(own / back) == str(dot_git) and own.parent.name == "worktrees"
        return [own, own.parent.parent] if is_linked else []
    worktree = re.search(r"^\s*worktree\s*=\s*(.+)$", _text(own / "config"), re.MULTILINE)
    return [own] if worktree and os.path.realpath(own / worktree[1].strip()) == str(root) else []


def hook_folders(workspace: Path, home: Path) -> list[Path]:
    """The folders that `core.hooksPath` names."""
    root = repository_root(workspace) or workspace
    configs = [home / ".gitconfig", *(folder / "config" for folder in git_folders(workspace))]
    named = [path.strip() for config in configs for path in _HOOKS_PATH.findall(_text(config))]
    return [home / path[2:] if path.startswith("~/") else root / path for path in named]
