"""The variables by which a command in a worktree would find the project's own dependencies, and not its copies."""

import os
from collections.abc import Mapping

from bridge.model.places import is_within
from bridge.model.sessions import Session

_LISTS_OF_PATHS = (
    *("PATH", "VIRTUAL_ENV", "PYTHONPATH", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "NODE_PATH"),
    *("GEM_HOME", "GEM_PATH", "BUNDLE_PATH", "BUNDLE_GEMFILE"),
)


def moved_variables(session: Session, env: Mapping[str, str]) -> dict[str, str]:
    """Those of `env` that change, as when the hub was started with the project's environment activated.

    They are for commands only. A host or the hub must not find its own programs where the agent writes.
    """
    if session.worktree is None or not is_within(session.cwd, session.worktree.path):
        return {}
    # The session's project can be a folder inside the repository, and then its `cwd` is as deep in the worktree.
    top = session.project.removesuffix(session.cwd.removeprefix(session.worktree.path))
    checkout, tops = session.worktree.path, (session.worktree.origin, top)

    def moved(entry: str) -> str:
        names = (entry, os.path.realpath(entry)) if os.path.isabs(entry) else ()
        copies = (checkout + name[len(each) :] for name in names for each in tops if is_within(name, each))
        return next(filter(os.path.exists, copies), entry)

    found = {name: os.pathsep.join(map(moved, env[name].split(os.pathsep))) for name in _LISTS_OF_PATHS if name in env}
    return {name: value for name, value in found.items() if value != env[name]}
