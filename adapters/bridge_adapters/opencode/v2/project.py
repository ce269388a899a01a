"""Finding the code that OpenCode 2 would run by itself, outside the gate, when it opens a directory."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge_adapters.common.schema import as_object
from bridge_adapters.opencode import locations
from bridge_adapters.opencode import project as version_1
from bridge_adapters.opencode.project import PLUGIN_FOLDERS, OpenCodeProject, code_in_settings, runs_code


def with_all_parents(project: OpenCodeProject) -> OpenCodeProject:
    """Version 2 looks for settings all the way up to `/`, past the top of a repository."""
    return replace(project, folders=(project.directory, *project.directory.parents))


def project_code(project: OpenCodeProject, env: Mapping[str, str]) -> list[str]:
    """The project's files that are code, or that name some. Blocks."""
    project = with_all_parents(project)
    found = [plugin for folder in project.config_folders(env) for plugin in _plugins(folder)]
    found += code_in_settings(project, env, lambda config: runs_code(config) or _clones(config))
    # Above a project in the home lie the user's own skills.
    users = [locations.home(env) / name for name in locations.SHARED_SKILLS]
    return list(dict.fromkeys(str(path) for path in found if not any(map(path.is_relative_to, users))))


def project_settings(project: OpenCodeProject, env: Mapping[str, str]) -> list[str]:
    """All that OpenCode would read of the project's, code or not. Blocks."""
    project = with_all_parents(project)
    above = (folder for folder in project.folders if folder != locations.home(env))
    skills = (own for folder in above for name in locations.SHARED_SKILLS if os.path.isdir(own := folder / name))
    return list(map(str, [*project.config_files(env), *project.config_folders(env), *skills]))


def user_hooks(env: Mapping[str, str]) -> list[str]:
    """The user's files that are plugins, or that turn on plugins or language servers. Blocks."""
    plugins = [str(plugin) for folder in locations.user_folders(env) for plugin in _plugins(folder)]
    return list(dict.fromkeys([*plugins, *version_1.user_hooks(env)]))


def _plugins(folder: Path) -> list[Path]:
    """A plugin is a script or a whole folder."""
    entries = (entry for name in PLUGIN_FOLDERS for entry in sorted((folder / name).glob("*")))
    return [entry for entry in entries if entry.name.endswith((".js", ".ts")) or entry.is_dir()]


def _clones(config: dict[str, Any]) -> bool:
    """OpenCode fetches each reference that is no local folder with git, and so with the user's credentials."""

    def is_local(source: object) -> bool:
        if isinstance(source, str):
            return source.startswith((".", "/", "~"))
        return "repository" not in as_object(source)

    sources = (source for key in ("reference", "references") for source in as_object(config.get(key)).values())
    return not all(map(is_local, sources))
