"""Where Claude Code keeps commands, skills and subagents."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.model.dialects import Dialect
from bridge.model.library import Definition, Scope
from bridge_adapters.claude.paths import config_folder
from bridge_adapters.common.library import markdown_files, skill_files

DIALECT = Dialect(first_position=0, indexed=True, inline=True, whole_words=True, session_variable="CLAUDE_SESSION_ID")


def definitions(env: Mapping[str, str], folders: Sequence[Path], trusted: bool) -> Iterator[Definition]:
    variables = {"CLAUDE_PROJECT_DIR": str(folders[0])} if folders else {}
    for folder in folders:
        yield from _below(folder / ".claude", "project", variables)
    yield from _below(config_folder(env), "user", variables)


def _below(top: Path, scope: Scope, variables: Mapping[str, str]) -> Iterator[Definition]:
    for path in skill_files(top / "skills"):
        own = {**variables, "CLAUDE_SKILL_DIR": str(path.parent)}
        found = Definition("skill", scope, path, path.parent.name, DIALECT, variables=own)
        yield replace(found, named_inside=True, aliases=(found.name,))
    for path, name in markdown_files(top / "commands"):
        yield Definition("command", scope, path, name, DIALECT, variables=variables)
    for path, _ in markdown_files(top / "agents"):
        yield Definition("subagent", scope, path, path.stem, named_inside=True)
