"""The variables by which a command in a worktree would find the project's own dependencies, and not its copies."""

import os
from collections.abc import Mapping

from bridge.hub.machine.editable_installs import editable_folders
from bridge.model.places import Places, is_within
from bridge.model.sessions import Session

_LISTS_OF_PATHS = (
    *("PATH", "VIRTUAL_ENV", "PYTHONPATH", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "NODE_PATH"),
    *("GEM_HOME", "GEM_PATH", "BUNDLE_PATH", "BUNDLE_GEMFILE"),
)
_LISTS_OF_CODE = ("PYTHONPATH", "NODE_PATH")
"""What the worktree lacks of these must be missing, and not be found in the project."""


def moved_variables(session: Session, env: Mapping[str, str]) -> dict[str, str]:
    """Those of `env` that change, as when the hub was started with the project's environment activated.

    They are for commands only. A host or the hub must not find its own programs where the agent writes.
    """
    variables, moves = moved_paths(session, env), _moves(session)
    # A Python outside the project has no copy. But `PYTHONPATH` comes before its editable installs.
    installed = editable_folders(env, tuple(moves)) if moves else []
    if copies := [copy for folder in installed for copy in _copies(folder, moves)[:1]]:
        earlier = variables.get("PYTHONPATH", env.get("PYTHONPATH"))
        variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*filter(None, [earlier]), *copies]))
    return variables


def for_a_plans_copy(places: Places, env: Mapping[str, str]) -> dict[str, str]:
    """Puts editable installs of the workspace on `PYTHONPATH`, from where the sandbox leads them into its copy."""
    installed = [each for each in editable_folders(env, places.roots) if places.holds(os.path.realpath(each))]
    earlier = filter(None, [env.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join([*earlier, *installed])} if installed else {}


def moved_paths(session: Session, env: Mapping[str, str]) -> dict[str, str]:
    """Only the variables that themselves name a folder in the project."""
    if not (moves := _moves(session)):
        return {}

    def moved(name: str) -> str:
        def entry(path: str) -> str:
            return next((each for each in _copies(path, moves) if name in _LISTS_OF_CODE or os.path.exists(each)), path)

        return os.pathsep.join(map(entry, env[name].split(os.pathsep)))

    return {name: value for name in _LISTS_OF_PATHS if name in env and (value := moved(name)) != env[name]}


def _moves(session: Session) -> dict[str, str]:
    if session.worktree is None or not is_within(session.cwd, session.worktree.path):
        return {}
    # The session's project can be a folder inside the repository, and then its `cwd` is as deep in the worktree.
    top = session.project.removesuffix(session.cwd.removeprefix(session.worktree.path))
    return dict.fromkeys((session.worktree.origin, top), session.worktree.path)


def _copies(path: str, moves: Mapping[str, str]) -> list[str]:
    names = (path, os.path.realpath(path)) if os.path.isabs(path) else ()
    return [new + name[len(old) :] for name in names for old, new in moves.items() if is_within(name, old)]
