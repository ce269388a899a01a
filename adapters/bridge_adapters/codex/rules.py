"""Codex's `.rules` files, and the tools that its config switches off.

The files are Starlark, whose calls Python can parse. They are never run, so only literal calls translate.
"""

import ast
import itertools
import math
import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.model import tomltext
from bridge.model.decisions import Ruling
from bridge.model.host_rules import HostRule, Translation, unreadable
from bridge_adapters.common.rules import domain, text_of
from bridge_adapters.common.schema import Json, as_object

_DECISIONS = {"allow": Ruling.ALLOW, "prompt": Ruling.ASK, "forbidden": Ruling.DENY, "deny": Ruling.DENY}
_PARAMETERS = {"prefix_rule": ("pattern", "decision"), "network_rule": ("host", "protocol", "decision")}
_MAX_SPELLINGS = 200


def rules(env: Mapping[str, str], projects: Sequence[Path]) -> Iterator[HostRule]:
    own = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home()) / ".codex")
    folders = {own: None} | {each / ".codex": each for each in projects if each / ".codex" != own.resolve()}
    records: Json = {}
    for folder, project in folders.items():
        try:
            config = tomltext.loads(text_of(folder / "config.toml"))
        except ValueError as error:
            config = {}
            yield unreadable(folder / "config.toml", str(error), project)
        if project is None:
            records = as_object(config.get("projects"))
        trusted = project is None or as_object(records.get(str(project))).get("trust_level") == "trusted"
        found = [*_of_config(folder / "config.toml", config)]
        found += (rule for file in sorted(folder.glob("rules/*.rules")) for rule in _of_file(file))
        yield from (replace(rule, project=project, trusted=trusted) for rule in found)


def _of_config(file: Path, config: Json) -> Iterator[HostRule]:
    for server, settings in as_object(config.get("mcp_servers")).items():
        tools = as_object(settings).get("disabled_tools")
        for name in (f"{server}.{tool}" for tool in (tools if isinstance(tools, list) else ())):
            yield HostRule(file, f"disabled_tools: {name}", Ruling.DENY, Translation("mcp", name, (("mcp", name),)))
        if "enabled_tools" in as_object(settings):
            lost = Translation("mcp", f"{server}.*", loss="bridge cannot deny all tools but some")
            yield HostRule(file, f"enabled_tools of {server}", Ruling.DENY, lost)
    for name, profile in as_object(config.get("permissions")).items():
        # With a denied path, Codex keeps even an allowed command in its sandbox.
        confines = any(word in str(as_object(profile).get("filesystem")) for word in ("'deny'", "'none'"))
        lost = Translation("command" if confines else "other", loss="it is a sandbox profile, not a rule")
        yield HostRule(file, f"permissions.{name}", Ruling.DENY, lost)


def _of_file(file: Path) -> Iterator[HostRule]:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text_of(file), file.name).body
    except (ValueError, SyntaxError, RecursionError) as error:
        yield unreadable(file, str(error), None)
        return
    for statement in statements:
        try:
            yield from _of_statement(file, statement)
        except (ValueError, TypeError, KeyError):
            yield unreadable(file, "it is not a rule with literal values", None, f"line {statement.lineno}")


def _of_statement(file: Path, statement: ast.stmt) -> Iterator[HostRule]:
    match statement:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("host_executable"))):
            return
        case ast.Expr(ast.Call(ast.Name(name), positional, keywords)):
            nodes = dict(zip(_PARAMETERS[name], positional, strict=False)) | {str(k.arg): k.value for k in keywords}
        case _:
            raise ValueError
    given = {key: ast.literal_eval(node) for key, node in nodes.items()}
    decision = _DECISIONS[given.get("decision", "allow")]
    if name == "network_rule":
        yield HostRule(file, f"network_rule {given['host']}", decision, domain(str(given["host"]), decision))
        return
    choices = [[word] if isinstance(word, str) else word for word in given["pattern"]]
    if not isinstance(given["pattern"], list) or not choices or not 0 < math.prod(map(len, choices)) <= _MAX_SPELLINGS:
        raise ValueError
    for prefix in map(shlex.join, itertools.product(*choices)):
        yield HostRule(file, prefix, decision, Translation("command", f"{prefix} *", (("prefix", prefix),)))
