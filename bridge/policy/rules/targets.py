"""Rules for paths and for MCP tools."""

import functools
import posixpath
import re
from dataclasses import dataclass
from typing import Literal

from bridge.model import calls
from bridge.model.places import Places, is_within
from bridge.model.rules import StandingRule, with_tilde

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


def anchored(pattern: str, workspace: str, home: str) -> str:
    """As an absolute path."""
    whole = home + pattern[1:] if is_within(pattern, "~") else posixpath.join(workspace, pattern)
    return "/" + posixpath.normpath(whole).lstrip("/")


@functools.lru_cache(maxsize=1024)
def matcher(pattern: str, any_case: bool = False) -> re.Pattern[str]:
    """For an anchored pattern. `folder/**` takes in the folder itself."""
    pieces = re.split(r"(\*\*/|\*\*|\*)", pattern.removesuffix("/**").rstrip("/"))
    wanted = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    return re.compile(rf"{wanted}(?:/|\Z)", re.DOTALL | (re.IGNORECASE if any_case else 0))


@dataclass(frozen=True, slots=True)
class PathNeed:
    kind: Literal["edit", "read"]
    path: str
    """A real path. A rule's own links are not followed, or replacing a folder by a link would widen it."""
    places: Places
    alone: bool = False
    """Offer the file, not its folder."""

    def is_met_by(self, rule: StandingRule) -> bool:
        if rule.kind not in (self.kind, "edit"):
            return False
        return matcher(anchored(rule.pattern, self.places.workspace, self.places.home)).match(self.path) is not None

    def narrowest(self) -> StandingRule | None:
        places = self.places
        if self.kind == "read":
            too_wide = is_within(places.home, self.path) or "*" in self.path
            return None if too_wide else StandingRule("read", with_tilde(self.path, places.home))
        if not is_within(self.path, places.workspace) or self.path == places.workspace:
            return None
        name = posixpath.relpath(self.path, places.workspace)
        pattern = name if self.alone or "/" not in name else posixpath.dirname(name) + "/"
        return None if "*" in pattern else StandingRule("edit", "./" + pattern if pattern[0] in "~ " else pattern)


def _spelled(name: str) -> str:
    """Hosts respell `-` and `.` as `_`."""
    return re.sub(r"[-.]", "_", name)


@dataclass(frozen=True, slots=True)
class ToolNeed:
    call: calls.Mcp
    runs_anything: bool

    def is_met_by(self, rule: StandingRule) -> bool:
        if rule.kind != "mcp":
            return False
        server, tool = map(_spelled, rule.pattern.partition(".")[::2])
        wanted = ".*".join(map(re.escape, tool.split("*")))
        return (
            server in ("*", _spelled(self.call.server)) and re.fullmatch(wanted, _spelled(self.call.tool)) is not None
        )

    def narrowest(self) -> StandingRule | None:
        name = f"{self.call.server.replace('.', '_')}.{self.call.tool}"
        return None if self.runs_anything or not re.fullmatch(r"[^.*]+\.[^*]+", name) else StandingRule("mcp", name)
