"""Claude Code's MCP servers: reading the person's own, and handing it those of other hosts."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import SessionSpec
from bridge.model.mcp_servers import LocalServer, McpServer, RemoteServer, ServerScope, UnreadableFile
from bridge.model.textfiles import write_atomically
from bridge_adapters.claude.paths import config_folder, state_file
from bridge_adapters.claude.scrub import scrubbed, with_settings
from bridge_adapters.common.rules import text_of
from bridge_adapters.common.schema import Json, as_object, as_text, as_texts
from bridge_adapters.common.shared_servers import launcher_of

_PLACEHOLDER = re.compile(r"\$\{([^}:]+)(?::-([^}]*))?\}")


def servers(env: Mapping[str, str], folders: Sequence[Path]) -> Iterator[McpServer | UnreadableFile]:
    state, user_settings = state_file(env), config_folder(env) / "settings.json"
    listings = [folder / ".mcp.json" for folder in reversed(folders)]
    settings = [folder / ".claude" / name for folder in folders for name in ("settings.json", "settings.local.json")]
    read: dict[Path, Json] = {}
    for file in (state, user_settings, *listings, *settings):
        try:
            read[file] = as_object(json.loads(text_of(file).strip() or "{}"))
        except (ValueError, RecursionError) as error:
            read[file] = {}
            yield UnreadableFile(file, str(error))
    records = [as_object(as_object(read[state].get("projects")).get(str(folder))) for folder in reversed(folders)]
    off = {name for record in records for name in as_texts(record.get("disabledMcpServers"))}
    layers = [*records, *(read[file] for file in (user_settings, *settings))]
    declined = {name for layer in layers for name in as_texts(layer.get("disabledMcpjsonServers"))}
    variables = with_settings(env, [read[user_settings]])
    sources: list[tuple[ServerScope, Path, Json]] = [("local", state, record) for record in records]
    sources += [("project", file, read[file]) for file in listings]
    sources.append(("user", state, read[state]))
    for scope, file, holder in sources:
        for name, entry in as_object(holder.get("mcpServers")).items():
            enabled = name not in off and not (scope == "project" and name in declined)
            server = McpServer(name, scope, file, None, enabled=enabled)
            try:
                yield replace(server, transport=_transport(as_object(entry), variables, env))
            except ValueError as error:
                yield replace(server, obstacle=str(error))


def _transport(entry: Json, variables: Mapping[str, str], env: Mapping[str, str]) -> LocalServer | RemoteServer:
    """`variables` is `env` under the user's settings, which is what the host passes on."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in variables and found[2] is None:
            raise ValueError(f"It needs the variable {found[1]}, which bridge's environment lacks.")
        return variables.get(found[1], found[2])

    def filled(text: str) -> str:
        return _PLACEHOLDER.sub(value, text)

    def table(key: str) -> dict[str, str]:
        return {name: filled(text) for name, text in _strings(entry.get(key)).items()}

    kind, command, url = entry.get("type", "stdio"), as_text(entry.get("command")), as_text(entry.get("url"))
    if kind == "stdio" and command:
        words, withheld = tuple(map(filled, [command, *as_texts(entry.get("args"))])), scrubbed(variables)
        added = {name: text for name, text in variables.items() if env.get(name) != text and name not in withheld}
        return LocalServer(
            words, added | table("env"), inherits=frozenset(env).difference(withheld) if withheld else None
        )
    if entry.get("oauth") or entry.get("headersHelper"):
        raise ValueError("It signs in through Claude Code.")
    if kind in ("http", "streamable-http", "sse") and url:
        return RemoteServer(filled(url), table("headers"), sse=kind == "sse")
    raise ValueError("Its entry has neither a command nor an HTTP address with its `type`.")


def _strings(table: object) -> dict[str, str]:
    return {name: value for name, value in as_object(table).items() if isinstance(value, str)}


def objection(server: McpServer) -> str:
    """It would connect to a server of that name, and hide its tools without a word."""
    return "Claude Code keeps the name ide for its own editor plugins." if server.name == "ide" else ""


def shared_options(spec: SessionSpec, env: Mapping[str, str], folder: Path) -> list[str]:
    """They name a file, since everybody can read a command line."""
    entries: Json = {}
    for name, server in spec.servers.items():
        if isinstance(server, LocalServer):
            entries[name] = {"type": "stdio", "command": launcher_of(server, spec, env, folder)}
        else:
            entries[name] = {"type": "sse" if server.sse else "http", "url": server.url, "headers": {**server.headers}}
    if not entries:
        return []
    write_atomically(file := folder / "shared-servers.json", json.dumps({"mcpServers": entries}))
    return [f"--mcp-config={file}"]
