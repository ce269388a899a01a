"""Reading the names of MCP tools and of domains."""

import re

from bridge.model.rules import DOMAIN
from bridge.policy.patterns.paths import MAX_WILDCARDS, is_affordable
from bridge.policy.patterns.text import UnclearPattern, expand_braces, list_items, plain_signs

_address = re.compile(
    r"(?:[\w*+]+://)?(?:[^@/]*@)?(?P<host>[^/:?#]*)(?::(?P<port>\d+|\*))?(?P<path>[/?#].*)?"
).fullmatch


def read_tools(text: str, allows: bool) -> list[str]:
    return [_one_tool(each, allows) for item in list_items(plain_signs(text)) for each in expand_braces(item)]


def _one_tool(text: str, allows: bool) -> str:
    text = re.sub(r"\(\*?\)$|(?<=\w)\.$", "", text)
    if "(" in text:
        raise UnclearPattern("A rule does not look at a tool's arguments. Give only SERVER.TOOL")
    if text.startswith("mcp__"):
        server, _, tool = text.removeprefix("mcp__").removesuffix(":*").partition("__")
        server, tool = (server.replace(".", "_"), tool or "*") if tool or "." not in server else server.split(".", 1)
    else:
        text = re.sub(r"^mcp[.:/](?=.*[.:/])", "", text)
        separator = r"\s*\.\s*" if "." in text else r"\s*(?:__|::?|/)\s*"
        server, tool = (*re.split(separator, text, maxsplit=1), "")[:2]
        tool = tool.removesuffix(":*")
    if not re.fullmatch(r"\*|[\w@][\w @:/-]*", server) or not re.fullmatch(r"[\w.*/:-]+", tool):
        raise UnclearPattern("`mcp` takes SERVER.TOOL, such as `github.create_issue` or `github.*`")
    if allows and server == "*" and text.startswith("mcp__"):
        raise UnclearPattern("It names no server. To allow every server's tools, write `*.*`")
    if not is_affordable(f"{server}.{tool}"):
        raise UnclearPattern(f"A pattern can have {MAX_WILDCARDS} wildcards at most")
    return f"{server}.{tool}"


def read_hosts(text: str, allows: bool) -> list[str]:
    items = list_items(re.sub(r"\bdomain:\s*", "", plain_signs(text)), r",;\s")
    return [_one_host(each, allows) for item in items for each in expand_braces(item)]


def _one_host(text: str, allows: bool) -> str:
    if re.fullmatch(r"[\d.]+/\d+", text):
        raise UnclearPattern("`domain` takes one host, not a range of addresses")
    found = _address(text.removeprefix("<").removesuffix(">"))
    host = re.sub(r"^\*+\.", "*.", found["host"]) if found else ""
    if not allows:
        host = re.sub(r"^\*(?=\w)", "*.", re.sub(r"(\.[a-z]{2,})\*$", r"\1", host))
    if found is None or not re.match(DOMAIN, host) or not _can_be_looked_up(host):
        raise UnclearPattern("`domain` takes a host, such as `pypi.org`, or `*.example.com` for it and all below it")
    if allows and (found["port"] not in (None, "*") or (found["path"] or "").strip("/*")):
        raise UnclearPattern(f"It would allow all of {host}, not one path or port. If you mean that, write `{host}`")
    return host


def _can_be_looked_up(host: str) -> bool:
    try:
        host.lstrip("*.").encode("idna")
    except UnicodeError:
        return False
    return True
