"""Working out a session's places from the machine, the hosts and the data folder."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bridge.hub.git import layout as git_layout
from bridge.hub.git.differences import printable
from bridge.hub.machine import known_places as known
from bridge.hub.machine.own_code import own_code
from bridge.hub.machine.toolchains import toolchains
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.home import home_of
from bridge.model.adapter import Host
from bridge.model.errors import InvalidInput
from bridge.model.places import Places, is_within


def in_home(path: str, env: Mapping[str, str]) -> str:
    return f"{home_of(env)}{path[1:]}" if is_within(path, "~") else path


def existing_folder(named: str, field: str, env: Mapping[str, str]) -> str:
    path = in_home(named, env)
    if not os.path.isabs(path):
        raise InvalidInput(f"`{field}`: Give the folder's whole path, starting with / or ~, not {named!r}.")
    if os.path.isfile(path):
        raise InvalidInput(f"`{field}`: That is a file: {printable(named)}. Give the folder that holds it.")
    if not os.path.isdir(path):
        raise InvalidInput(
            f"`{field}`: There is no folder {printable(named)}. Check the path, or create the folder first."
        )
    if printable(real := os.path.realpath(path)) != real:
        raise InvalidInput(f"`{field}`: The path {printable(real)} is not UTF-8. Rename that folder.")
    return real


def _moved(names: Iterable[str], env: Mapping[str, str]) -> Iterator[str]:
    """Where the user's variables put these parts of home. The usual places still count: not all programs obey."""
    values = ((folder, env.get(variable, "").partition(os.pathsep)[0]) for folder, variable in known.MOVED_BY.items())
    moves = [(folder, moved) for folder, moved in values if os.path.isabs(moved)]
    for name in names:
        for folder, moved in moves:
            if is_within(name, folder):
                yield os.path.normpath(moved + name.removeprefix(folder))


def _tools_folders(names: Iterable[str], more: Iterable[str], env: Mapping[str, str], data: DataFolder) -> list[str]:
    """None of them takes in all of home, as `GOPATH=~` would, or lies in the data folder."""
    home, names = home_of(env), list(names)
    found = dict.fromkeys([*(f"{home}/{name}" for name in names), *_moved(names, env), *more])
    real = {each: os.path.realpath(each) for each in found}
    return [each for each in found if not (is_within(str(home), real[each]) or is_within(real[each], str(data.root)))]


def _is_in(path: str, folders: Iterable[str]) -> bool:
    spellings = path, os.path.realpath(path)
    return any(is_within(each, folder) for folder in folders for each in spellings)


def _programs_in(roots: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The user's installed programs that the roots take in, as home does. A project's own `.venv` is none of them."""
    home = os.path.realpath(home_of(env))
    found = [f"{home}/{name}" for name in known.PROGRAMS_IN_HOME]
    if any(is_within(home, root) for root in roots):
        on_path = map(os.path.realpath, filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)))
        found += [each for each in on_path if each.startswith(f"{home}/.")]
    return [each for each in found if any(each != root and is_within(each, root) for root in roots)]


def find_places(
    cwd: str,
    session: str,
    folders: Sequence[str],
    hosts: Sequence[Host],
    env: Mapping[str, str],
    data: DataFolder,
    readable: Sequence[str],
) -> Places:
    """Every host's logins and control files count in every session: one host must not plant another's plugin."""
    from bridge.hub.machine.managers.user import user_settings

    home, workspace = home_of(env), os.path.realpath(cwd)
    of_hosts = [host.paths(env) for host in hosts]
    control_names = (*known.CONTROL_NAMES, *(name for host in hosts for name in host.control_files))
    repository = git_layout.repository_root(Path(workspace))
    # A repository of dotfiles does not make all of home part of the project.
    part_of = repository if repository and not home.is_relative_to(repository) else None
    git_folders = list(map(str, git_layout.git_folders(Path(workspace)) if part_of else ()))
    # A worktree belongs to the project of its main checkout.
    project = next((each[:-5] for each in git_folders if each.endswith("/.git")), str(part_of or workspace))
    plans = [path for paths in of_hosts for path in paths.plans]
    settings = user_settings(env, workspace, lambda path: not _is_in(path, (workspace, *folders)))
    caches = _tools_folders(known.CACHES_IN_HOME, settings.caches, env, data)
    state = _tools_folders(known.STATE_IN_HOME, (), env, data)
    own = _tools_folders(known.THROWAWAY_IN_HOME, _moved((".cache", ".local/share", ".local/state"), env), env, data)
    # A folder that is missing can be made only where the session has one of its own around it.
    around = (*own, f"{home}/.cache")
    moved = [each for each in state if each.removeprefix(f"{home}/") not in known.STATE_IN_HOME]
    own += [each for each in caches if os.path.isdir(each) or not _is_in(each, around)]
    own += [each for each in moved if not (os.path.lexists(each) or _is_in(each, around))]
    hub_code = with_real(own_code())
    return Places(
        workspace=workspace,
        home=str(home),
        data=str(data.root),
        scratch_folder=str(data.scratch(session)),
        repository=str(part_of) if part_of and str(part_of) != workspace else None,
        folders=tuple(folders),
        git_folders=tuple(folder for folder in git_folders if not is_within(folder, workspace)),
        scratch=with_real([data.scratch(session)]),
        saved=_with_real_parents([*(path for paths in of_hosts for path in paths.saved), *plans, *data.of_sessions]),
        plans=_with_real_parents(plans),
        system=with_real([*known.SYSTEM, *known.KERNEL_FILES]),
        readable=with_real(
            [
                *(home / name for name in known.TOOLCHAINS_IN_HOME),
                *_moved(known.TOOLCHAINS_IN_HOME, env),
                *_tools_folders((), settings.readable, env, data),
                *toolchains(env, workspace, [str(home), str(home / ".local"), workspace, str(data.root)]),
                *(path for paths in of_hosts for path in paths.readable),
                *_with_real_parents(path for paths in of_hosts for path in paths.of_project(project)),
                *(in_home(path, env) for path in readable),
                data.hosts,
                data.attachments(session),
                data.installs(workspace),
            ]
        ),
        caches=with_real([*state, *caches]),
        throwaway=tuple(dict.fromkeys(own)),
        secrets=(*secrets_of(hosts, env, data), *with_real(settings.secrets)),
        control_names=control_names,
        control=with_real(
            [
                *(Path(root, name) for root in (workspace, *folders) for name in control_names),
                *git_layout.hook_folders(Path(workspace), home),
                *(home / name for name in known.CONTROL_IN_HOME),
                *_moved(known.CONTROL_IN_HOME, env),
                *(path for paths in of_hosts for path in paths.control),
                *_programs_in((workspace, *folders), env),
                *hub_code,
            ]
        ),
        hub_code=hub_code,
        apart=tuple(map(str, git_layout.project_apart_from(Path(git_folders[-1])) if git_folders else ())),
        git_runs_programs=git_layout.names_programs(Path(workspace)),
    )


def secrets_of(hosts: Sequence[Host], env: Mapping[str, str], data: DataFolder) -> tuple[str, ...]:
    homes = (home_of(env), *known.HOME_FOLDERS)
    return with_real(
        [
            *(f"{home}/{name}" for home in homes for name in known.SECRETS_IN_HOME),
            *_moved(known.SECRETS_IN_HOME, env),
            *(path for host in hosts for path in host.paths(env).secrets),
            *known.SYSTEM_SECRETS,
            *known.PROCESS_SECRETS,
            *data.secrets,
        ]
    )


def _with_real_parents(paths: Iterable[str | Path]) -> tuple[str, ...]:
    """For what a host has perhaps not made yet, below a folder that may be a link."""
    return tuple(dict.fromkeys(spell(each) for each in map(str, paths) for spell in (str, os.path.realpath)))


def with_real(patterns: Iterable[str | Path]) -> tuple[str, ...]:
    """Each pattern as named and as its links resolve, since dotfiles are often links."""
    named = [os.path.normpath(pattern) for pattern in patterns]
    return tuple(dict.fromkeys([*named, *(os.path.realpath(each) for each in named if os.path.lexists(each))]))
