"""Keeping Codex's own git calls from running a repository's programs.

For each turn Codex runs `git status`, outside any sandbox. It switches off hooks and fsmonitor, but not clean filters,
whose names only the repository knows, and it has no setting to skip the call. So a `git` of bridge's comes first on its
PATH and fails those of its calls that read files' contents. Codex does without them, as outside a repository.
"""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

_FOLDER = "own-git"
# Codex's hooks and MCP servers inherit its PATH. Their calls lack its first option, and pass.
_GIT = """\
#!/bin/sh
if [ "$1 $2" = "-c safe.bareRepository=explicit" ]; then
    for word; do
        case $word in status|diff|diff-files|diff-index|ls-files|log|show|blame|grep) exit 128 ;; esac
    done
fi
{users_path}
exec git "$@"
"""


def with_guarded_git(env: Mapping[str, str], private: Path) -> dict[str, str]:
    git = private / _FOLDER / "git"
    if not git.exists():
        git.parent.mkdir(exist_ok=True)
        git.write_text(_GIT.format(users_path=users_path(private)), encoding="utf-8")
        git.chmod(0o700)
    return {**env, "PATH": f"{git.parent}:{env.get('PATH') or os.defpath}"}


def users_path(private: Path) -> str:
    """A shell statement that takes bridge's `git` off PATH again. Codex puts folders of its own before it."""
    entry = shlex.quote(f"{private / _FOLDER}:")
    return f'while [ "${{PATH#*{entry}}}" != "$PATH" ]; do PATH=${{PATH%%{entry}*}}${{PATH#*{entry}}}; done'
