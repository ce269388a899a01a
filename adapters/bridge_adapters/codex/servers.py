"""Codex's MCP servers: reading the person's own, and handing it those of other hosts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.model import tomltext
from bridge.model.adapter import SessionSpec
from bridge.model.mcp_servers import LocalServer, McpServer, RemoteServer, ServerScope, UnreadableFile
from bridge_adapters.codex.home import codex_home
from bridge_adapters.common.rules import text_of
from bridge_adapters.common.schema import Json, as_list, as_object, as_text, as_texts
from bridge_adapters.common.shared_servers import launcher_of

_PASSED_ON = (
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "USER",
    "__CF_USER_TEXT_ENCODING",
    "LANG",
    "LC_ALL",
    "TERM",
    "TMPDIR",
    "TZ",
)
"""A server gets only these of Codex's variables, and those that its entry names."""


def servers(env: Mapping[str, str], folders: Sequence[Path]) -> Iterator[McpServer | UnreadableFile]:
    """A project's entry is laid over the user's, key by key."""
    own = codex_home(env) / "config.toml"
    merged: dict[str, Json] = {}
    found: list[McpServer] = []
    for file in dict.fromkeys([own, *(folder / ".codex" / "config.toml" for folder in folders)]):
        scope: ServerScope = "user" if file == own else "project"
        try:
            listed = as_object(tomltext.loads(text_of(file)).get("mcp_servers"))
        except ValueError as error:
            yield UnreadableFile(file, str(error))
            continue
        for name, layer in listed.items():
            entry = merged[name] = merged.get(name, {}) | as_object(layer)
            only = tuple(as_texts(entry["enabled_tools"])) if "enabled_tools" in entry else None
            server = McpServer(name, scope, file, None, enabled=entry.get("enabled") is not False, only_tools=only)
            try:
                found.append(replace(server, transport=_transport(entry, env)))
            except ValueError as error:
                found.append(replace(server, obstacle=str(error)))
    yield from reversed(found)


def _transport(entry: Json, env: Mapping[str, str]) -> LocalServer | RemoteServer:
    def table(key: str) -> dict[str, str]:
        return {name: as_text(value) for name, value in as_object(entry.get(key)).items()}

    if entry.get("environment_id") not in (None, "local"):
        raise ValueError("Codex runs it on another machine.")
    if command := as_text(entry.get("command")):
        named = (as_text(as_object(each).get("name")) or as_text(each) for each in as_list(entry.get("env_vars")))
        words = (command, *as_texts(entry.get("args")))
        return LocalServer(words, table("env"), as_text(entry.get("cwd")), frozenset((*_PASSED_ON, *named)))
    if not (url := as_text(entry.get("url"))):
        raise ValueError("Its entry has neither a command nor an address.")
    if any(entry.get(key) for key in ("oauth", "oauth_resource", "scopes", "http_headers_helper")):
        raise ValueError("It signs in through Codex.")
    headers = table("http_headers") | {
        name: env[each] for name, each in table("env_http_headers").items() if each in env
    }
    if variable := as_text(entry.get("bearer_token_env_var")):
        if not env.get(variable):
            raise ValueError(f"It needs the variable {variable}, which bridge's environment lacks.")
        headers["Authorization"] = f"Bearer {env[variable]}"
    return RemoteServer(url, headers)


def objection(server: McpServer) -> str:
    is_sse = isinstance(server.transport, RemoteServer) and server.transport.sse
    return "Codex does not speak MCP's older SSE transport." if is_sse else ""


def shared_entries(
    spec: SessionSpec, own: Sequence[str], env: Mapping[str, str], private: Path, client: Sequence[str]
) -> Json:
    """With a `client`, the hub starts the local ones, as it does the user's own."""
    entries: Json = {}
    for name, server in spec.servers.items():
        if name in own:  # From a layer that the hub does not read. Codex would merge the two entries.
            continue
        if isinstance(server, LocalServer):
            command, *args = [*client, *(["server"] if client else []), launcher_of(server, spec, env, private)]
            entries[name] = {"command": command, "args": args, "env_vars": list(env)}
        else:
            entries[name] = {"url": server.url, "http_headers": {**server.headers}}
    return entries
