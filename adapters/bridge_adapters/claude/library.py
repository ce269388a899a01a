"""Where Claude Code keeps commands, skills, subagents and instructions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from bridge.model.dialects import Dialect
from bridge.model.library import Definition, Entry, InstructionFile, InstructionStyle, Scope
from bridge_adapters.claude.inline import INLINE_COMMAND, attaches
from bridge_adapters.claude.paths import config_folder, plugins_folder
from bridge_adapters.claude.scrub import scrubbed, with_settings
from bridge_adapters.claude.typed_commands import SKILLS as TYPED_SKILLS
from bridge_adapters.common.library import existing, markdown_files, named_paths, settings_in, skill_files
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text, as_texts

DIALECT = Dialect(first_position=0, indexed=True, inline=True, whole_words=True, session_variable="CLAUDE_SESSION_ID")
STYLE = InstructionStyle(("CLAUDE.md", "CLAUDE.local.md"), imports=True, nested=True)

_BUNDLED = {
    "code-review": "Look for bugs in the changes",
    "security-review": "Look for security holes in the branch's changes",
    "simplify": "Clean up the changed code",
    "run": "Start the project's app, to see a change work",
    "loop": "Repeat a prompt at an interval",
    "dataviz": "Design a chart or a dashboard",
    "claude-api": "Build with the Claude API",
    "update-config": "Change Claude Code's settings",
    "fewer-permission-prompts": "Propose allow rules for Claude Code",
    "plugin-authoring": "Write a Claude Code plugin",
    "workflow-authoring": "Write a Claude Code workflow",
}
"""Those that the tested version offers its model. Their text is inside the program."""
_IN_PLACE_OF = {
    "security-review": (
        "Review the security of this branch's changes since it left the main one, the uncommitted ones too. Change "
        "nothing. Follow input that an attacker controls to where it is used, and look for injection, missing checks "
        "of identity or permission, exposed secrets or data, and misused cryptography. Report only what the changes "
        "bring in and you can show to be exploitable, the worst first, each with its file and line, an attack and a "
        "fix. Say so if you find nothing."
    )
}
"""The host's own text has inline commands, which would pass no gate, so it fails to load."""
_SETTINGS = ("settings.json", "settings.local.json")
_SKILL_RULE = re.compile(r"Skill(?:\(/?(.*?)(?:[ :]\*)?\))?")


def instructions(env: Mapping[str, str], folder: Path | None) -> Iterator[InstructionFile]:
    own = folder / ".claude" if folder else config_folder(env)
    yield from map(InstructionFile, existing(*([folder / "CLAUDE.md"] if folder else []), own / "CLAUDE.md"))
    rules = [path for path, _ in markdown_files(own / "rules")]
    for path in (*rules, *(existing(folder / "CLAUDE.local.md") if folder else ())):
        yield InstructionFile(path, extra=True)


def variables(env: Mapping[str, str], folders: Sequence[Path]) -> Mapping[str, str]:
    files = [config_folder(env) / "settings.json", *(f / ".claude" / name for f in folders[:1] for name in _SETTINGS)]
    given = with_settings(env, [settings_in(each, json.loads) for each in files])
    withheld = scrubbed(given)
    return {name: value for name, value in given.items() if name not in withheld}


def keeps(entry: Entry, subagents: Sequence[Entry]) -> bool:
    """Its own way does more, such as hooks, so it keeps all that bring nothing in.

    No setting hides a plugin's skill, and one that is hidden is kept from the subagents that start with it.
    """
    preloaded = any({entry.name, *entry.aliases} & set(agent.skills) for agent in subagents)
    is_found = entry.kind == "command" or entry.path.match("skills/*/SKILL.md")
    brings_in = INLINE_COMMAND.search(entry.body) or attaches(
        entry.body, [entry.variables.get("CLAUDE_PROJECT_DIR", "/")]
    )
    # The stand-in for a project's settings takes only files that end in .md.
    is_plain = is_found and not brings_in and entry.path.suffix == entry.path.resolve().suffix == ".md"
    return is_plain or (is_found and preloaded) or entry.scope == "plugin"


def definitions(env: Mapping[str, str], folders: Sequence[Path], trusted: bool) -> Iterator[Definition]:
    variables = {"CLAUDE_PROJECT_DIR": str(folders[0])} if folders else {}
    users = settings_in(config_folder(env) / "settings.json", json.loads)
    projects = [settings_in(folder / ".claude" / name, json.loads) for folder in folders[::-1] for name in _SETTINGS]
    found = [each for folder in folders for each in _below(folder / ".claude", "project", variables)]
    found += _below(config_folder(env), "user", variables)
    for name, top in _plugins(env, folders, _merged([users, *(projects if trusted else ())], "enabledPlugins")):
        found += _of_plugin(name, top, {**variables, "CLAUDE_PLUGIN_ROOT": str(top)})
    for name, description in (_BUNDLED | TYPED_SKILLS).items():
        task = _IN_PLACE_OF.get(name, f"Load the skill `{name}` with your Skill tool, and follow it.")
        body = f"/{name} $ARGUMENTS" if name in TYPED_SKILLS else f"{task}\n\n$ARGUMENTS"
        fields = {"body": body, "description": description}
        found.append(Definition("command", "system", config_folder(env), name, fields=fields, bundled=True))
    overrides = _merged([users, *projects], "skillOverrides")
    rules = (rule for layer in (users, *projects) for rule in as_texts(as_object(layer.get("permissions")).get("deny")))
    denied = [match[1] or "*" for rule in rules if (match := _SKILL_RULE.fullmatch(rule))]
    for each in found:
        override = None if each.kind == "subagent" else overrides.get(each.name)
        if override == "off":
            yield replace(each, off="It is off in Claude Code's `skillOverrides`.")
        elif override == "user-invocable-only" or any(fnmatchcase(each.name, pattern) for pattern in denied):
            yield replace(each, for_model=False)
        else:
            yield each


def _merged(layers: Sequence[Json], key: str) -> Json:
    return {name: value for layer in layers for name, value in as_object(layer.get(key)).items()}


def _below(top: Path, scope: Scope, variables: Mapping[str, str], prefix: str = "") -> Iterator[Definition]:
    yield from _skills(top / "skills", scope, variables, prefix)
    for path, name in markdown_files(top / "commands"):
        yield Definition("command", scope, path, prefix + name, DIALECT, variables=variables)
    for path, _ in markdown_files(top / "agents"):
        yield Definition("subagent", scope, path, prefix + path.stem, named_inside=True)


def _skills(top: Path, scope: Scope, variables: Mapping[str, str], prefix: str) -> Iterator[Definition]:
    for path in skill_files(top):
        name, own = prefix + path.parent.name, {**variables, "CLAUDE_SKILL_DIR": str(path.parent)}
        yield Definition("skill", scope, path, name, DIALECT, named_inside=True, aliases=(name,), variables=own)


def _plugins(env: Mapping[str, str], folders: Sequence[Path], enabled: Json) -> Iterator[tuple[str, Path]]:
    installed = as_object(settings_in(plugins_folder(env) / "installed_plugins.json", json.loads).get("plugins"))
    for key in (key for key, on in enabled.items() if on):
        copies = as_objects(installed.get(key)) or [as_object(installed.get(key))]
        here = (each for each in copies if not (path := as_text(each.get("projectPath"))) or Path(path) in folders)
        if top := as_text(next(here, {}).get("installPath")):
            yield key.partition("@")[0], Path(top)


def _of_plugin(name: str, top: Path, variables: Mapping[str, str]) -> Iterator[Definition]:
    manifest = settings_in(top / ".claude-plugin" / "plugin.json", json.loads)
    prefix = f"{as_text(manifest.get('name')) or name}:"
    found = list(_below(top, "plugin", variables, prefix))
    for folder in named_paths(top, manifest.get("skills")):
        found += _skills(folder, "plugin", variables, prefix)
    for named in named_paths(top, manifest.get("commands")):
        for path, inner in [(named, named.stem)] if named.suffix == ".md" else markdown_files(named):
            found.append(Definition("command", "plugin", path, prefix + inner, DIALECT, variables=variables))
    yield from {each.path: each for each in found}.values()
