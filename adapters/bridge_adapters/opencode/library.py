"""Where OpenCode keeps commands, skills and agents."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bridge.model.dialects import Dialect
from bridge.model.library import Definition, Scope
from bridge_adapters.common.library import markdown_files, skill_files
from bridge_adapters.opencode.locations import user_folders

COMMANDS = Dialect(first_position=1, last_takes_rest=True, inline=True)


def definitions(env: Mapping[str, str], folders: Sequence[Path], trusted: bool) -> Iterator[Definition]:
    for folder in folders:
        yield from _below(folder / ".opencode", "project")
    for folder in reversed(user_folders(env)):
        yield from _below(folder, "user")


def _below(top: Path, scope: Scope) -> Iterator[Definition]:
    for ending in ("s", ""):
        for path in skill_files(top / f"skill{ending}"):
            yield Definition("skill", scope, path, path.parent.name, named_inside=True)
        for path, name in markdown_files(top / f"command{ending}"):
            yield Definition("command", scope, path, name, COMMANDS, for_model=False)
        for path, name in markdown_files(top / f"agent{ending}"):
            yield Definition("subagent", scope, path, name, named_inside=True)
