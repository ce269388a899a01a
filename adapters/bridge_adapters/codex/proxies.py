"""Keeping the gate's calls, and with them its private address, away from the user's proxy.

Codex has no exception for loopback but NO_PROXY, and its `.env` overrides what bridge sets. Where that file has a
NO_PROXY of its own, Codex reaches the gate through a relay on stdio, to which no proxy applies.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

from bridge_adapters.codex.home import env_file_names
from bridge_adapters.common.schema import Json


class GateRoute:
    """Codex reads its `.env` once, so a route is made when it starts."""

    def __init__(self, env: Mapping[str, str]) -> None:
        in_file = {name.lower() for name in env_file_names(env)}
        proxied = not {"http_proxy", "https_proxy", "all_proxy"}.isdisjoint({*in_file, *map(str.lower, env)})
        self._relayed = proxied and "no_proxy" in in_file
        self.variables: dict[str, str] = {}
        """To add to Codex's environment."""
        if proxied and not self._relayed:
            listed = env.get("NO_PROXY") or env.get("no_proxy")
            # To Codex, `*` covers names but not addresses.
            direct = ",".join(filter(None, [listed, "127.0.0.1"]))
            self.variables = {"NO_PROXY": direct, "no_proxy": direct}

    def to(self, url: str) -> Json:
        """The settings by which Codex reaches an MCP server at this address."""
        if not self._relayed:
            return {"url": url}
        relay = str(Path(__file__).with_name("relay.py"))
        return {"command": sys.executable, "args": ["-I", "-S", relay], "env": {"BRIDGE_GATE": url}}
