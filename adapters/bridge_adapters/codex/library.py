"""Where Codex keeps prompts, skills and subagents."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bridge.model.dialects import Dialect
from bridge.model.library import Definition, Scope
from bridge_adapters.codex.home import codex_home
from bridge_adapters.common.library import markdown_files, skill_files

PROMPTS = Dialect(first_position=1, named=True)


def definitions(env: Mapping[str, str], folders: Sequence[Path], trusted: bool) -> Iterator[Definition]:
    for folder in folders:
        yield from _below(folder / ".codex", folder / ".agents", "project")
    yield from _below(Path(codex_home(env)), Path(env.get("HOME") or Path.home(), ".agents"), "user")


def _below(own: Path, shared: Path, scope: Scope) -> Iterator[Definition]:
    for path in (*skill_files(shared / "skills"), *skill_files(own / "skills")):
        yield Definition("skill", scope, path, path.parent.name, named_inside=True)
    for path, name in markdown_files(own / "prompts"):
        yield Definition("command", scope, path, name, PROMPTS, aliases=(f"prompts:{name}",), for_model=False)
