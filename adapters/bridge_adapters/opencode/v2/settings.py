"""The few things that bridge must know of OpenCode's settings before a server has read them."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bridge.model import textfiles
from bridge.model.errors import HostError, Problem
from bridge_adapters.common.instructions import folders_down_to, texts_of
from bridge_adapters.common.schema import Json, as_list, as_object, as_text
from bridge_adapters.opencode import jsonc, locations
from bridge_adapters.opencode.project import OpenCodeProject, inline_config
from bridge_adapters.opencode.v2.project import with_all_parents

SHELLS = ("bash", "zsh", "sh", "dash")
"""The policy reads commands as bash does, so no other kind of shell may run them."""
_OWN_AGENTS = ("build", "general", "explore")
_AGENT_TABLES = ("agent", "agents")
_SUBSTITUTION = re.compile(r"\{(env|file):")


@dataclass(frozen=True, slots=True)
class OwnSettings:
    files: tuple[Path, ...]
    """Those that the server should load."""
    inline: Json
    """The user's `OPENCODE_CONFIG_CONTENT`, with the rules of a project whose settings are left out."""
    experimental: Json
    """OpenCode takes this whole from one file, so bridge's own would replace it."""
    shell: str
    instructions: Mapping[str, str]
    """The files that OpenCode leaves out with a project's settings, by path."""

    def without_agents(self, names: Iterable[str]) -> Self:
        agents = as_object(self.inline.get("agents")) | {name: {"disabled": True} for name in filter(_is_plain, names)}
        return replace(self, inline=self.inline | {"agents": agents})


def read_settings(project: OpenCodeProject, env: Mapping[str, str], with_project: bool) -> OwnSettings:
    """Blocks."""
    inline = users_inline_config(env)
    # In its own config folder, OpenCode looks for no project.
    projects = [] if project.directory == _users_folder(env).resolve() else _project_files(project)
    files = [*users_files(env), *(projects if with_project else ())]
    layers = [*(_read(file, env) for file in files), inline]

    def last(key: str) -> object:
        return next((layer[key] for layer in reversed(layers) if key in layer), None)

    instructions = {}
    if not with_project:
        inline = _with_rules(inline, [_read(file, env) for file in projects], layers)
        instructions = texts_of(folder / "AGENTS.md" for folder in folders_down_to(project.directory))
    shell = _shell(as_text(last("shell")) or env.get("SHELL", ""), env.get("PATH", os.defpath))
    return OwnSettings(tuple(files), inline, as_object(last("experimental")), shell, instructions)


def users_inline_config(env: Mapping[str, str]) -> Json:
    try:
        return inline_config(env)
    except ValueError as error:
        raise HostError(Problem.HOST_FAILED, f"OPENCODE_CONFIG_CONTENT cannot be read: {error}") from None


def _users_folder(env: Mapping[str, str]) -> Path:
    return locations.user_folders(env)[-1 if env.get("OPENCODE_CONFIG_DIR") else 0]


def users_files(env: Mapping[str, str]) -> list[Path]:
    files = [*(_users_folder(env) / name for name in locations.CONFIG_NAMES), Path(env.get("OPENCODE_CONFIG", ""))]
    return list(filter(os.path.isfile, files))


def _project_files(project: OpenCodeProject) -> list[Path]:
    """In OpenCode's order, in which a later file wins."""
    outermost_first = with_all_parents(project).folders[::-1]
    folders = [*outermost_first, *(folder / ".opencode" for folder in outermost_first)]
    return [file for folder in folders for name in locations.CONFIG_NAMES if os.path.isfile(file := folder / name)]


def files_with_policies(project: OpenCodeProject, env: Mapping[str, str]) -> list[str]:
    """The project's. Blocks."""
    configs = {str(file): _read(file, env) for file in _project_files(project)}
    return [file for file, each in configs.items() if "policies" in each | as_object(each.get("experimental"))]


def _read(file: Path, env: Mapping[str, str]) -> Json:
    """What cannot be read is reported once the server has passed it over too."""
    try:
        return _parse(file, env)
    except (OSError, ValueError):
        return {}


def _parse(file: Path, env: Mapping[str, str]) -> Json:
    return jsonc.loads(jsonc.substituted(textfiles.decode(file.read_bytes()), env))


def _with_rules(inline: Json, projects: list[Json], users: list[Json]) -> Json:
    """The inline config with the project's rules under its own, and its rules for agents that exist without it."""
    config = inline | _rules_of([*projects, inline])
    known = {*_OWN_AGENTS, *(name for each in users for key in _AGENT_TABLES for name in as_object(each.get(key)))}
    for key in _AGENT_TABLES:
        for name in sorted(known):
            entries = [as_object(as_object(layer.get(key)).get(name)) for layer in (*projects, inline)]
            if rules := _rules_of(entries):
                config[key] = as_object(config.get(key)) | {name: entries[-1] | rules}
    return config


def _rules_of(layers: list[Json]) -> Json:
    """In the formats of both versions. A rule that would have OpenCode read a file or a variable is dropped."""

    def merged(key: str) -> Json:
        tables = ({"*": each} if isinstance(each := layer.get(key), str) else as_object(each) for layer in layers)
        return {tool: rule for table in tables for tool, rule in table.items() if _is_plain([tool, rule])}

    listed = [rule for layer in layers for rule in as_list(layer.get("permissions")) if _is_plain(rule)]
    rules = {"permission": merged("permission"), "tools": merged("tools"), "permissions": listed}
    return {key: value for key, value in rules.items() if value}


def _is_plain(value: object) -> bool:
    return not _SUBSTITUTION.search(json.dumps(value))


def _shell(wanted: str, path: str) -> str:
    own = os.path.basename(wanted) in SHELLS and shutil.which(wanted, path=path)
    return own or shutil.which("bash", path=path) or "/bin/sh"


def refuse_unread(files: Iterable[Path], sources: Iterable[Json], env: Mapping[str, str]) -> None:
    """OpenCode passes over a file with a mistake in silence. `sources` are the configs that it has read. Blocks.

    The error says where the mistake is and quotes nothing, since the file can hold keys.
    """
    read = {os.path.realpath(as_text(source.get("path"))) for source in sources}
    for file in (file for file in files if os.path.realpath(file) not in read):
        where = ""
        try:
            if not _parse(file, env):
                continue
        except json.JSONDecodeError as error:
            where = f" ({error.msg} at line {error.lineno}, column {error.colno})"
        except (OSError, ValueError):
            pass
        advice = "OpenCode would go on without its rules and its model, so correct it first."
        raise HostError(Problem.HOST_FAILED, f"{file} has a mistake{where}. {advice}")
