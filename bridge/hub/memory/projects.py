"""Which project a folder belongs to."""

import os
from collections.abc import Mapping
from pathlib import Path

from bridge.hub.git.differences import printable
from bridge.hub.git.layout import git_folders, repository_root
from bridge.hub.settings.home import home_of


def project_of(folder: str, env: Mapping[str, str]) -> str:
    """A repository's subfolders and worktrees are one project. A repository of dotfiles joins nothing."""
    real = Path(os.path.realpath(folder))
    root = repository_root(real)
    if root is None or home_of(env).is_relative_to(root):
        return printable(str(real))
    if len(folders := git_folders(root)) > 1:
        root = folders[-1].parent if folders[-1].name == ".git" else folders[-1]
    return printable(str(root))
