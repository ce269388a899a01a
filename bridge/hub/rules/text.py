"""The format of rules.toml. It is changed by adding and cutting lines, so all else stays as the user wrote it."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

from pydantic import ValidationError, model_validator
from pydantic_core import PydanticCustomError

from bridge.model.places import is_within
from bridge.model.records import Request
from bridge.model.rules import RuleKind, StandingRule, with_tilde
from bridge.model.validation import explain

VERSION = 1
NEW_FILE = f"# Standing rules for bridge. A change holds from the next tool call.\nversion = {VERSION}\n"

_KINDS: tuple[RuleKind, ...] = get_args(RuleKind)
# Ignoring these would let through what the user meant to stop.
_RESERVED = frozenset(("ask", "deny", "trust", "domain", "session"))
_header = re.compile(r"""\s*\[\[\s*(["']?)allow\1\s*\]\]\s*(#.*)?\s*""").fullmatch


class BrokenRules(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class _Table(Request):
    prefix: str | None = None
    command: str | None = None
    edit: str | None = None
    read: str | None = None
    mcp: str | None = None
    project: str | None = None
    cwd: str | None = None
    note: str | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if fault := self._fault():
            raise PydanticCustomError("rule", "{fault}", {"fault": fault})
        return self

    def _fault(self) -> str | None:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            return f"A rule takes exactly one of {', '.join(f'`{kind}`' for kind in _KINDS)}"
        for name, value in self:
            if name != "note" and value is not None and (not value.strip() or "\0" in value):
                return f"`{name}` is empty, or holds a null character"
        if self.project and not (os.path.isabs(self.project) or is_within(self.project, "~")):
            return "`project` takes an absolute path, or one that starts with `~`"
        if self.cwd and (not self.command or self.cwd.startswith(("/", "~")) or ".." in self.cwd.split("/")):
            return "`cwd` goes with `command`, and takes a folder of the project, such as `web`"
        if self.mcp and not re.fullmatch(r"[^.*]+\..+", self.mcp):
            return "`mcp` takes SERVER.TOOL, such as `github.create_issue` or `github.*`"
        return _prefix_fault(self.prefix) if self.prefix else None

    def rule(self, home: str) -> StandingRule:
        kind = next(kind for kind in _KINDS if getattr(self, kind))
        project = self.project and os.path.realpath(re.sub("^~", lambda _: home, self.project))
        return StandingRule(kind, getattr(self, kind), project, os.path.normpath(self.cwd or "."))


def _prefix_fault(prefix: str) -> str | None:
    try:
        words = shlex.split(prefix)
    except ValueError:
        return "`prefix` has an unclosed quote"
    if any(word in ("*", "…", "&&", "||", "|", ";") or word.endswith(":*") for word in words):
        return "`prefix` takes the first words of one command, such as `npm test`, with no wildcard"
    return None


@dataclass(frozen=True, slots=True)
class Entry:
    rule: StandingRule
    lines: range
    """From its header to the next rule's, counted from 0."""


def parse(text: str, home: str) -> list[Entry]:
    lines = text.split("\n")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        number = re.match(r"line (\d+)", place)
        raise BrokenRules(int(number[1]) if number else text.rstrip().count("\n") + 1, f"{cause}.") from None
    everywhere, starts = range(len(lines)), list(_starts(lines))
    if (version := document.pop("version", VERSION)) != VERSION:
        cause = f"This bridge reads version {VERSION} of the format, not {version!r}."
        raise BrokenRules(_line_of("version", lines, everywhere), cause)
    tables = document.pop("allow", [])
    for key in document:
        cause = _unsupported(key) if key in _RESERVED else f"`{key}` is not known. Start each rule with [[allow]]."
        raise BrokenRules(_line_of(key, lines, everywhere), cause)
    if not isinstance(tables, list) or len(tables) != len(starts):
        raise BrokenRules(_line_of("allow", lines, everywhere), "Start each rule with a line that says [[allow]].")
    spans = map(range, starts, [*starts[1:], len(lines)])
    return [Entry(_read(table, lines, span).rule(home), span) for table, span in zip(tables, spans, strict=True)]


def _starts(lines: Sequence[str]) -> Iterator[int]:
    """The lines that open a rule. One that only looks so, inside a long string, leaves that string unclosed."""
    start = 0
    for number, line in enumerate(lines):
        if _header(line) and _is_toml(lines[start:number]):
            yield (start := number)


def _is_toml(lines: Sequence[str]) -> bool:
    try:
        tomllib.loads("\n".join([*lines, ""]))
    except tomllib.TOMLDecodeError:
        return False
    return True


def _read(table: dict[str, Any], lines: Sequence[str], span: range) -> _Table:
    for key in sorted(_RESERVED & table.keys()):
        raise BrokenRules(_line_of(key, lines, span), _unsupported(key))
    try:
        return _Table.model_validate(table)
    except ValidationError as error:
        key = str(next(iter(error.errors()[0]["loc"]), "allow"))
        raise BrokenRules(_line_of(key, lines, span), explain(error, _Table.model_fields, "key")) from None


def _unsupported(key: str) -> str:
    return f"This version of bridge cannot apply `{key}`. Take it out."


def _line_of(key: str, lines: Sequence[str], span: range) -> int:
    names_it = re.compile(rf"""[\s\["']*{re.escape(key)}["']?\s*[=.\]]""").match
    return next((number for number in span if names_it(lines[number])), span.start) + 1


def with_rules(text: str, rules: Sequence[StandingRule], home: str) -> str:
    added = "" if text.endswith("\n") else "\n"
    for rule in rules:
        keys = {
            "project": rule.project and with_tilde(rule.project, home),
            rule.kind: rule.pattern,
            "cwd": None if rule.cwd == "." else rule.cwd,
        }
        added += f"\n[[{rule.decision}]]\n" + "".join(f"{key} = {_quoted(val)}\n" for key, val in keys.items() if val)
    return text + (added.replace("\n", "\r\n") if "\r\n" in text else added)


def _quoted(value: str) -> str:
    if value.isprintable() and "'" not in value and ('"' in value or "\\" in value):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def without(text: str, entries: Collection[Entry]) -> str:
    """Comments after a rule's last key stay, since they are likely to be about the next rule."""
    lines = text.split("\n")
    for entry in sorted(entries, key=lambda entry: -entry.lines.start):
        start, stop = entry.lines.start, entry.lines.stop
        while lines[stop - 1].strip()[:1] in ("", "#") and _is_toml(lines[start : stop - 1]):
            stop -= 1
        if stop == len(lines):
            lines.append("")
        del lines[start - (start > 0 and not lines[start - 1].strip()) : stop]
    return "\n".join(lines)
