"""Rules for paths and for MCP tools."""

import posixpath
import re
from dataclasses import dataclass
from typing import Literal

from bridge.model import calls
from bridge.model.decisions import Ruling
from bridge.model.places import Places, is_within
from bridge.model.rules import StandingRule, with_tilde
from bridge.policy.globs import anchored, matcher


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
    """Hosts respell `-`, `.` and a space as `_`, and join names with one `_` or two."""
    return re.sub(r"[-._ ]+", "_", name)


@dataclass(frozen=True, slots=True)
class ToolNeed:
    call: calls.Mcp
    runs_anything: bool

    def is_met_by(self, rule: StandingRule) -> bool:
        if rule.kind != "mcp":
            return False
        server, tool = map(_spelled, rule.pattern.partition(".")[::2])
        wanted = f"{'.*' if server == '*' else re.escape(server)}\0{'.*'.join(map(re.escape, tool.split('*')))}"
        names = [(self.call.server, self.call.tool)]
        restricts = rule.decision is not Ruling.ALLOW
        if restricts and "__" in self.call.tool:  # a gateway names each service's tools SERVICE__TOOL
            names.append(self.call.tool.partition("__")[::2])
        fits = re.compile(wanted, re.IGNORECASE if restricts else 0).fullmatch
        return any(fits("\0".join(map(_spelled, name))) for name in names)

    def narrowest(self) -> StandingRule | None:
        name = f"{self.call.server.replace('.', '_')}.{self.call.tool}"
        return None if self.runs_anything or not re.fullmatch(r"[^.*]+\.[^*]+", name) else StandingRule("mcp", name)


@dataclass(frozen=True, slots=True)
class HubToolNeed:
    tool: str
    narrow_name: str

    def is_met_by(self, rule: StandingRule) -> bool:
        # A rule for every server must neither cut a worker off from its hub nor open the way to a peer.
        if rule.pattern[:1] == "*" and (rule.decision is Ruling.ALLOW or self.tool != "peer_ask"):
            return False
        return any(self._named(name).is_met_by(rule) for name in (self.tool, self.narrow_name))

    def narrowest(self) -> StandingRule | None:
        return self._named(self.narrow_name).narrowest()

    def _named(self, name: str) -> ToolNeed:
        return ToolNeed(calls.Mcp(calls.HUB_SERVER, name), runs_anything=False)
