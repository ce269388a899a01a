"""Working out a session's places from the machine, the hosts and the data folder."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bridge.hub import git_layout
from bridge.hub import known_places as known
from bridge.hub.data_folder import DataFolder
from bridge.model.adapter import Host
from bridge.model.places import Places
from bridge.policy.paths import is_within


def home_of(env: Mapping[str, str]) -> Path:
    return Path(os.path.realpath(env.get("HOME") or Path.home()))


def find_places(
    cwd: str, session: str, folders: Sequence[str], hosts: Sequence[Host], env: Mapping[str, str], data: DataFolder
) -> Places:
    """Every host's logins and control files count in every session: one host must not plant another's plugin."""
    home, workspace = home_of(env), Path(os.path.realpath(cwd))
    of_hosts = [host.paths(env) for host in hosts]
    control_names = (*known.CONTROL_NAMES, *(name for host in hosts for name in host.control_files))
    git_folders = [str(folder) for folder in git_layout.git_folders(workspace)]
    return Places(
        workspace=str(workspace),
        home=str(home),
        folders=tuple(folders),
        git_folders=tuple(folder for folder in git_folders if not is_within(folder, str(workspace))),
        scratch=_with_real([data.scratch(session), *(path for paths in of_hosts for path in paths.plans)]),
        system=_with_real([*known.SYSTEM, *known.KERNEL_FILES]),
        readable=_with_real(
            [
                *(home / name for name in (*known.TOOLCHAINS_IN_HOME, *known.CACHES_IN_HOME)),
                *_toolchains_on_path(env, [str(home), str(home / ".local"), str(workspace), str(data.root)]),
                *(path for paths in of_hosts for path in paths.readable),
                data.attachments(session),
            ]
        ),
        secrets=_with_real(
            [
                *(f"{folder}/{name}" for folder in (home, *known.HOME_FOLDERS) for name in known.SECRETS_IN_HOME),
                *(path for paths in of_hosts for path in paths.secrets),
                *known.SYSTEM_SECRETS,
                *known.PROCESS_SECRETS,
                *data.secrets,
            ]
        ),
        control_names=control_names,
        control=_with_real(
            [
                *(Path(root, name) for root in (str(workspace), *folders) for name in control_names),
                *git_layout.hook_folders(workspace, home),
                *(home / name for name in known.CONTROL_IN_HOME),
                *(path for paths in of_hosts for path in paths.control),
            ]
        ),
    )


def _with_real(patterns: Iterable[str | Path]) -> tuple[str, ...]:
    """Each pattern as named and as its links resolve, since dotfiles are often links."""
    named = [os.path.normpath(pattern) for pattern in patterns]
    return tuple(dict.fromkeys([*named, *(os.path.realpath(each) for each in named if os.path.exists(each))]))


def _toolchains_on_path(env: Mapping[str, str], private: Sequence[str]) -> list[str]:
    """Each folder on PATH, and the installation around it, unless that would take in a private folder."""
    found = []
    for folder in filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)):
        parent, name = os.path.split(os.path.normpath(folder))
        found.append(folder)
        if name == ".bin" or (name == "bin" and os.path.isdir(os.path.join(parent, "lib"))):
            found.append(parent)
    return [each for each in found if not any(is_within(path, os.path.realpath(each)) for path in private)]
