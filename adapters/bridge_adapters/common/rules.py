"""Translating the patterns that hosts' permission rules have in common."""

import re
from pathlib import Path

from bridge.model.decisions import Ruling
from bridge.model.host_rules import Subject, Translation

_LARGEST = 4 << 20


def text_of(file: Path) -> str:
    """Empty if there is no such file. Raises ValueError if it cannot be read."""
    try:
        if file.is_file() and file.stat().st_size > _LARGEST:
            raise ValueError("it is too large")
        return file.read_text(encoding="utf-8-sig") if file.is_file() else ""
    except OSError as error:
        raise ValueError(error.strerror) from error


def whole_tool(subject: Subject) -> Translation:
    return Translation(subject, loss="it covers a whole tool, which in bridge is the mode's job", whole=True)


def command_glob(pattern: str, decision: Ruling) -> Translation:
    """`*` stands for any text, and a closing ` *` for none too."""
    if not pattern.strip("* "):
        return whole_tool("command")
    if "*" not in pattern:
        return Translation("command", pattern, (("command", pattern),))
    start = pattern.rstrip("*")
    if "*" not in start:
        loss = "" if start.endswith(" ") else f"it does not match a longer word that starts with `{start.split()[-1]}`"
        return Translation("command", pattern, (("prefix", start.strip()),), loss)
    # A restriction in bridge finds its options anywhere in a command.
    options_later = re.fullmatch(r"([^*]+?) \* ?(-[\w-]+)( ?\*)?", pattern)
    if options_later and decision is not Ruling.ALLOW:
        words, option, end = options_later.groups()
        loss = f"it does not match a longer word that starts with `{option}`" if end == "*" else ""
        return Translation("command", pattern, (("prefix", f"{words} {option}"),), loss)
    return Translation("command", pattern, loss="bridge has no wildcard before the end of a command")


def domain(host: str, decision: Ruling) -> Translation:
    if decision is Ruling.ALLOW:
        why = "bridge's rule would also run `curl` unasked. Fetches need no rule unless config.toml sets `domains`"
        return Translation("web", host, loss=why)
    return Translation("web", host, (("domain", host),))
