"""Where Codex keeps prompts, skills, subagents and instructions."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from bridge.model import tomltext
from bridge.model.dialects import Dialect
from bridge.model.library import Definition, Entry, InstructionFile, InstructionStyle, Scope
from bridge_adapters.codex.home import codex_home
from bridge_adapters.codex.variables import under_policy
from bridge_adapters.common.library import existing, markdown_files, named_paths, read_table, settings_in, skill_files
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text, as_texts

PROMPTS = Dialect(first_position=1, named=True)
STYLE = InstructionStyle(("AGENTS.override.md", "AGENTS.md"))


def instructions(env: Mapping[str, str], folder: Path | None) -> Iterator[InstructionFile]:
    fallbacks = as_texts(_config(codex_home(env)).get("project_doc_fallback_filenames")) if folder else ()
    found = existing(*((folder or codex_home(env)) / name for name in (*STYLE.names, *fallbacks)))
    yield from map(InstructionFile, found[:1])


def variables(env: Mapping[str, str], folders: Sequence[Path]) -> Mapping[str, str]:
    return under_policy(env, [_config(each) for each in (codex_home(env), *(f / ".codex" for f in folders[::-1]))])


def keeps(entry: Entry, subagents: Sequence[Entry]) -> bool:
    return False


def definitions(env: Mapping[str, str], folders: Sequence[Path], trusted: bool) -> Iterator[Definition]:
    home, config = codex_home(env), _config(codex_home(env))
    found = [each for folder in folders for each in _below(folder / ".codex", folder / ".agents", "project")]
    found += _below(home, Path(env.get("HOME") or Path.home(), ".agents"), "user")
    found += [*_of_plugins(home, config), *_skills(Path("/etc/codex/skills"), "system")]
    found += (replace(each, bundled=True) for each in _skills(home / "skills" / ".system", "system"))
    off = [each for each in as_objects(as_object(config.get("skills")).get("config")) if each.get("enabled") is False]
    paths = {os.path.realpath(path) for each in off if (path := as_text(each.get("path"))) and "\0" not in path}
    for each in found:
        real = os.path.realpath(each.path)
        is_off = {real, os.path.dirname(real)} & paths or any(rule.get("name") == each.name for rule in off)
        yield replace(each, off="It is off in Codex's `skills.config`.") if is_off and each.kind == "skill" else each


def _config(folder: Path) -> Json:
    return settings_in(folder / "config.toml", tomltext.loads)


def _below(own: Path, shared: Path, scope: Scope) -> Iterator[Definition]:
    yield from (*_skills(shared / "skills", scope), *_skills(own / "skills", scope))
    for path, name in markdown_files(own / "prompts"):
        yield Definition("command", scope, path, name, PROMPTS, aliases=(f"prompts:{name}",), for_model=False)
    declared = {name: role for name, role in as_object(_config(own).get("agents")).items() if isinstance(role, dict)}
    files = {name: own / file for name, role in declared.items() if (file := as_text(role.get("config_file")))}
    for name, role in declared.items():
        yield _role(scope, files.get(name), own / "config.toml", {**role, "name": name})
    for path in sorted(set(own.glob("agents/**/*.toml")) - set(files.values())):
        yield _role(scope, path, path, {})


def _role(scope: Scope, file: Path | None, declared_in: Path, declared: Json) -> Definition:
    found = Definition("subagent", scope, file or declared_in, as_text(declared.get("name")) or declared_in.stem)
    try:
        fields = {**(read_table(file, tomltext.loads) if file else {}), **declared}
    except ValueError as error:
        return replace(found, broken=str(error))
    return replace(found, named_inside=True, fields={**fields, "body": fields.get("developer_instructions")})


def _skills(top: Path, scope: Scope, prefix: str = "") -> Iterator[Definition]:
    for path in skill_files(top):
        policy = as_object(settings_in(path.parent / "agents" / "openai.yaml", _yaml).get("policy"))
        for_model = policy.get("allow_implicit_invocation") is not False
        yield Definition("skill", scope, path, prefix + path.parent.name, named_inside=True, for_model=for_model)


def _yaml(text: str) -> object:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def _of_plugins(home: Path, config: Json) -> Iterator[Definition]:
    for key, plugin in as_object(config.get("plugins")).items():
        name, _, marketplace = key.partition("@")
        versions = [each for each in (home / "plugins" / "cache" / marketplace / name).glob("*") if each.is_dir()]
        if versions and as_object(plugin).get("enabled") is not False:
            top = max(versions, key=os.path.getmtime)
            manifest = settings_in(top / ".codex-plugin" / "plugin.json", json.loads)
            for folder in dict.fromkeys([top / "skills", *named_paths(top, manifest.get("skills"))]):
                yield from _skills(folder, "plugin", f"{name}:")
