"""Finding the code that OpenCode would run by itself, outside the gate, when it opens a directory."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.model import textfiles
from bridge.model.errors import HostError
from bridge.sandbox.processes import run_briefly
from bridge_adapters.common.schema import as_list, as_object
from bridge_adapters.opencode import jsonc, locations

PLUGIN_FOLDERS = ("plugin", "plugins")
_TOOL_FOLDERS = ("tool", "tools")
_MARKDOWN_FOLDERS = ("agent", "agents", "mode", "modes", "command", "commands", "skill", "skills")
_HOOK_SETTINGS = ("plugin", "plugins", "lsp")
_STOCK_PROVIDER = re.compile(
    r"(aisdk:)?@ai-sdk/[a-z/-]+|@opencode/ai/providers/[a-z0-9/-]+|@openrouter/ai-sdk-provider"
)


@dataclass(frozen=True, slots=True)
class OpenCodeProject:
    directory: Path
    folders: tuple[Path, ...]
    """Where OpenCode looks for settings: the directory and its parents, up to the top of the repository if any."""
    git_folder: Path | None

    @classmethod
    async def at(cls, directory: Path, env: Mapping[str, str]) -> "OpenCodeProject":
        directory = directory.resolve()
        folders, git_folder = (directory, *directory.parents), None
        with contextlib.suppress(HostError):  # Without git, OpenCode finds no repository either.
            argv = ["git", "rev-parse", "--show-toplevel", "--git-common-dir"]
            status, output = await run_briefly(argv, env, directory)
            if status == 0 and len(lines := output.splitlines()) == 2:
                top, git_folder = Path(lines[0]), directory / lines[1]
                if top in folders and (top / ".git").exists():
                    folders = folders[: folders.index(top) + 1]
        return cls(directory, folders, git_folder)

    def config_folders(self, env: Mapping[str, str]) -> list[Path]:
        users = locations.user_folders(env)
        return [own for folder in self.folders if (own := folder / ".opencode") not in users and os.path.isdir(own)]

    def folders_named_as_configs(self) -> list[Path]:
        paths = (folder / name for folder in self.folders for name in locations.CONFIG_NAMES)
        return list(filter(os.path.isdir, paths))

    def config_files(self, env: Mapping[str, str]) -> list[Path]:
        folders = (*self.folders, *self.config_folders(env))
        return [file for folder in folders for name in locations.CONFIG_NAMES if os.path.isfile(file := folder / name)]


def project_code(project: OpenCodeProject, env: Mapping[str, str]) -> list[str]:
    """The project's files that are code, or that name some. Blocks."""
    found: list[Path] = []
    for folder in project.config_folders(env):
        found += _scripts(folder, PLUGIN_FOLDERS + _TOOL_FOLDERS)
        found += _installs(folder)
    return list(dict.fromkeys(map(str, [*found, *code_in_settings(project, env, runs_code)])))


def code_in_settings(
    project: OpenCodeProject, env: Mapping[str, str], names_code: Callable[[dict[str, Any]], bool]
) -> list[Path]:
    """The config files that name code or cannot be read, and the Markdown files that hold some. Blocks."""
    found: list[Path] = []
    markdown = [folder / name for folder in project.folders for name in locations.SHARED_SKILLS]
    markdown += [folder / name for folder in project.config_folders(env) for name in _MARKDOWN_FOLDERS]
    for file in project.config_files(env):
        configs = _readings(file, env)
        if configs is None or any(map(names_code, configs)):
            found.append(file)
        for path in (path for config in configs or [] for path in _skill_sources(config)):
            markdown.append(locations.home(env) / path[2:] if path.startswith("~/") else project.directory / path)
    return found + [file for file in _markdown_files(markdown) if _has_script_front_matter(file)]


def user_hooks(env: Mapping[str, str]) -> list[str]:
    """The user's files that are plugins, or that turn on plugins or language servers. Blocks."""
    found = [file for folder in locations.user_folders(env) for file in _scripts(folder, PLUGIN_FOLDERS)]
    for file in filter(os.path.isfile, locations.user_config_files(env)):
        configs = _readings(file, env)
        if configs is None or any(map(_has_hooks, configs)):
            found.append(file)
    inline = ["OPENCODE_CONFIG_CONTENT"] if _has_hooks(inline_config(env)) else []
    return [*map(str, found), *inline]


def inline_config(env: Mapping[str, str]) -> dict[str, Any]:
    """The user's own `OPENCODE_CONFIG_CONTENT`. Raises ValueError."""
    return jsonc.loads(textfiles.decode(os.fsencode(env.get("OPENCODE_CONFIG_CONTENT", "")), "replace"))


def _scripts(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [file for name in names for file in sorted((folder / name).glob("*")) if file.suffix in (".js", ".ts")]


def _installs(folder: Path) -> Iterator[Path]:
    """OpenCode runs npm in each config folder, and a package or npm's settings can make that run a program."""
    if os.path.lexists(folder / ".npmrc"):
        yield folder / ".npmrc"
    if os.path.isfile(manifest := folder / "package.json"):
        (package, *_) = _readings(manifest, {}) or [{"unreadable": True}]
        needs = as_object(package.get("dependencies"))
        only_sdk = set(package) <= {"dependencies"} and set(needs) <= {"@opencode-ai/plugin"}
        if not only_sdk or any(re.search("[:/]", str(version)) for version in needs.values()):
            yield manifest


def _readings(file: Path, env: Mapping[str, str]) -> list[dict[str, Any]] | None:
    """OpenCode has two config loaders, and only one substitutes variables. None if the file cannot be vouched for."""
    try:
        source = textfiles.decode(file.read_bytes())
        readings = [jsonc.loads(jsonc.substituted(source, env))]
    except (OSError, ValueError):
        return None
    try:
        return [*readings, jsonc.loads(source)]
    except ValueError:
        # An unquoted variable is not JSON until it is substituted, and then the second loader passes the file over.
        return readings if re.search(r"[:\[,]\s*\{env:\w+\}", source) and "plugin" not in source else None


def _has_hooks(config: dict[str, Any]) -> bool:
    return any(config.get(key) or config.get(key) == {} for key in _HOOK_SETTINGS)


def runs_code(config: dict[str, Any]) -> bool:
    # Part of a server's entry is enough: it is merged into the user's server of the same name.
    return (
        _has_hooks(config)
        or bool(config.get("shell"))
        or _holds(config.get("mcp"), lambda key, _: key in ("command", "environment", "cwd"))
        or _holds([config.get("provider"), config.get("providers")], _is_foreign_package)
        or any("://" in source or jsonc.FROM_FILE in source for source in _skill_sources(config))
    )


def _is_foreign_package(key: str, value: object) -> bool:
    return key in ("npm", "package") and not _STOCK_PROVIDER.fullmatch(str(value))


def _holds(value: object, wanted: Callable[[str, object], bool]) -> bool:
    unvisited = [value]
    while unvisited:
        value = unvisited.pop()
        if any(wanted(key, inner) for key, inner in as_object(value).items()):
            return True
        unvisited += [*as_object(value).values(), *as_list(value)]
    return False


def _skill_sources(config: dict[str, Any]) -> list[str]:
    skills = config.get("skills")
    listed = [*as_list(skills), *as_list(as_object(skills).get("paths")), *as_list(as_object(skills).get("urls"))]
    return [source for source in listed if isinstance(source, str) and "\0" not in source]


def _markdown_files(folders: list[Path]) -> Iterator[Path]:
    seen: set[str] = set()
    for top in folders:
        for folder, subfolders, names in os.walk(top, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            yield from (Path(folder, name) for name in names if name.endswith(".md"))


def _has_script_front_matter(file: Path) -> bool:
    """OpenCode evaluates front matter that opens with `---js`."""
    try:
        if not file.is_file():
            return False
        with file.open(encoding="utf-8", errors="replace", newline="\n") as stream:
            opening = stream.readline().lstrip("\ufeff").lower()
    except OSError:
        return False
    return opening.startswith("---") and re.search(r"\b(js|javascript)\b", opening) is not None
