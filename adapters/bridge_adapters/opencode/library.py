"""Where OpenCode keeps commands, skills, agents and instructions. Both versions' spellings count."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from bridge.model.dialects import Dialect
from bridge.model.library import Definition, Entry, EntryKind, InstructionFile, InstructionStyle, Scope
from bridge_adapters.common.instructions import texts_of
from bridge_adapters.common.library import existing, markdown_files, read_table, settings_in, skill_files
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text, as_texts
from bridge_adapters.opencode import jsonc
from bridge_adapters.opencode.locations import CONFIG_NAMES, home, user_config_files, user_folders

COMMANDS = Dialect(first_position=1, last_takes_rest=True, inline=True)
STYLE = InstructionStyle(("AGENTS.md",), nested=True, masked=True)

_FROM_FILE = re.compile(r"\s*\{file:([^}\0]+)\}\s*")
_MAX_MATCHES = 100


def instructions(env: Mapping[str, str], folder: Path | None) -> Iterator[InstructionFile]:
    yield from map(InstructionFile, existing((folder or user_folders(env)[0]) / "AGENTS.md"))
    for file in _configs_in(folder) if folder else user_config_files(env):
        for pattern in as_texts(settings_in(file, jsonc.loads).get("instructions")):
            path = str(_resolved(pattern, Path(glob.escape(str(folder or ""))), env))
            matches = glob.iglob(path, recursive=True) if os.path.isabs(path) and "\0" not in path else iter(())
            for found in existing(*map(Path, sorted(itertools.islice(matches, _MAX_MATCHES)))):
                yield InstructionFile(found, extra=True)


def variables(env: Mapping[str, str], folders: Sequence[Path]) -> Mapping[str, str]:
    return env


def keeps(entry: Entry, subagents: Sequence[Entry]) -> bool:
    return False


def definitions(env: Mapping[str, str], folders: Sequence[Path], trusted: bool) -> Iterator[Definition]:
    found: list[Definition] = []
    for folder in folders:
        found += _below(folder / ".opencode", "project")
        found += (each for file in _configs_in(folder) for each in _configured(file, "project", folder, env))
    found += (each for folder in reversed(user_folders(env)) for each in _below(folder, "user"))
    start = folders[0] if folders else home(env)
    found += (each for file in reversed(user_config_files(env)) for each in _configured(file, "user", start, env))
    files = [*user_config_files(env), *(file for folder in folders[::-1] for file in _configs_in(folder)[::-1])]
    rules = [rule for file in files for rule in _skill_rules(settings_in(file, jsonc.loads))]
    for each in found:
        effect = next((effect for pattern, effect in reversed(rules) if fnmatchcase(each.name, pattern)), None)
        yield replace(each, for_model=False) if effect == "deny" else each


def _configs_in(folder: Path) -> list[Path]:
    return [inner / name for inner in (folder / ".opencode", folder) for name in reversed(CONFIG_NAMES)]


def _below(top: Path, scope: Scope) -> Iterator[Definition]:
    for ending in ("s", ""):
        yield from _skills(top / f"skill{ending}", scope)
        for path, name in markdown_files(top / f"command{ending}"):
            yield Definition("command", scope, path, name, COMMANDS, named_inside=True, for_model=False)
        for path, name in markdown_files(top / f"agent{ending}"):
            yield Definition("subagent", scope, path, name.replace(":", "/"), named_inside=True)


def _skills(top: Path, scope: Scope) -> Iterator[Definition]:
    for path in skill_files(top):
        yield Definition("skill", scope, path, path.parent.name, named_inside=True, aliases=(path.parent.name,))


def _configured(file: Path, scope: Scope, start: Path, env: Mapping[str, str]) -> Iterator[Definition]:
    """`{env:NAME}` stays as it is written, since a variable can hold a key."""
    try:
        config = read_table(file, jsonc.loads)
    except ValueError as error:
        yield Definition("command", scope, file, file.name, broken=str(error))
        return
    sections: list[tuple[EntryKind, str]] = [("command", "command"), ("subagent", "agent")]
    for kind, key in sections:
        for name, given in (as_object(config.get(key)) | as_object(config.get(f"{key}s"))).items():
            fields = as_object(given)
            body = as_text(fields.get("template") or fields.get("prompt") or fields.get("system"))
            found = Definition(kind, scope, file, name, COMMANDS, for_model=False, fields={**fields, "body": body})
            if named := _FROM_FILE.fullmatch(body):
                path = _resolved(named[1], file.parent, env)  # The hub checks this path before it takes the text.
                found = replace(found, path=path, fields={**fields, "body": texts_of([path]).get(str(path))})
            if body or (kind == "subagent" and fields.get("description")):
                yield found
    skills = config.get("skills")
    for named_folder in (*as_texts(skills), *as_texts(as_object(skills).get("paths"))):
        if "://" not in named_folder and "\0" not in named_folder:
            yield from _skills(_resolved(named_folder, start, env), scope)


def _resolved(path: str, start: Path, env: Mapping[str, str]) -> Path:
    return Path(os.path.normpath(home(env) / path[2:] if path.startswith("~/") else start / path))


def _skill_rules(config: Json) -> Iterator[tuple[str, object]]:
    """The last that matches holds."""
    rules = as_object(config.get("permission")).get("skill")
    yield from [("*", rules)] if isinstance(rules, str) else as_object(rules).items()
    for rule in as_objects(config.get("permissions")):
        if rule.get("action") == "skill":
            yield as_text(rule.get("resource")), rule.get("effect")
