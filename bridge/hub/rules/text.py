"""The format of rules.toml. It is changed by adding and cutting lines, so all else stays as the user wrote it."""

import json
import os
import re
import reprlib
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

from pydantic import Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from bridge.model import tomltext
from bridge.model.decisions import Ruling
from bridge.model.errors import InvalidInput
from bridge.model.places import is_within
from bridge.model.records import Request
from bridge.model.rules import RuleKind, StandingRule, Trust, with_tilde
from bridge.model.validation import explain
from bridge.policy.patterns import UnclearPattern, read_pattern

VERSION = 1
NEW_FILE = f"# Standing rules for bridge. A change holds from the next tool call.\nversion = {VERSION}\n"
REMOVED_FILE = f"# Rules that were removed. `bridge rules restore ID` puts one back.\nversion = {VERSION}\n"

_KINDS: tuple[RuleKind, ...] = get_args(RuleKind)
_INVISIBLE = " \t\u00a0\u200b\ufeff"
_TABLES = (*Ruling, "trust")
_header = re.compile(rf"""\s*\[\[\s*(["']?)({"|".join(_TABLES)})\1\s*\]\]\s*(#.*)?\s*""").fullmatch


class BrokenRules(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class _Table(Request):
    prefix: str | None = None
    command: str | None = None
    edit: str | None = None
    read: str | None = None
    mcp: str | None = None
    domain: str | None = None
    project: str | None = None
    session: str | None = None
    cwd: str | None = None
    note: str | None = None
    run: str | None = Field(default=None, pattern=r"^\w{1,64}$")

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
        return None

    def rule(self, decision: Ruling, home: str) -> StandingRule:
        kind = next(kind for kind in _KINDS if getattr(self, kind))
        project, cwd = self.project and _real(self.project, home), os.path.normpath(self.cwd or ".")
        session = self.session and self.session.strip()
        rule = StandingRule(kind, getattr(self, kind), project, cwd, decision, session, self.note, run=self.run)
        return with_readings(rule)


class _TrustTable(Request):
    project: str
    digest: str


def _real(project: str, home: str) -> str:
    path = re.sub("^~", lambda _: home, project)
    return os.path.realpath(path if os.path.exists(path) else path.rstrip(_INVISIBLE))


def rule_from(table: Mapping[str, Any], decision: Ruling, home: str) -> StandingRule:
    try:
        return _Table.model_validate(table).rule(decision, home)
    except ValidationError as error:
        raise InvalidInput(explain(error, _Table.model_fields, "key")) from None


def with_readings(rule: StandingRule) -> StandingRule:
    try:
        readings = read_pattern(rule.kind, rule.pattern, rule.decision is Ruling.ALLOW, os.path.lexists)
    except UnclearPattern as error:
        return replace(rule, readings=(), problem=str(error))
    return replace(rule, readings=readings)


@dataclass(frozen=True, slots=True)
class RuleEntry:
    rule: StandingRule | Trust
    lines: range
    """From its header to the next rule's, counted from 0."""


def parse(text: str, home: str, of_project: bool = False) -> list[RuleEntry]:
    lines = text.split("\n")
    try:
        document = tomltext.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BrokenRules(*tomltext.locate(text, error)) from None
    except tomltext.BeyondLimits as error:
        raise BrokenRules(max(range(len(lines)), key=lambda each: len(lines[each])) + 1, f"{error}.") from None
    everywhere, starts = range(len(lines)), list(_starts(lines))
    if (version := document.pop("version", VERSION)) != VERSION:
        cause = f"This bridge reads version {VERSION} of the format, not {reprlib.repr(version)}."
        raise BrokenRules(_line_of("version", lines, everywhere), cause)
    headers = [found[2] for start in starts if (found := _header(lines[start]))]
    for key, tables in document.items():
        if key not in _TABLES or not isinstance(tables, list) or len(tables) != headers.count(key):
            unknown = "" if key in _TABLES else f"`{key}` is not known. "
            cause = f"{unknown}Start each rule with a line that says [[allow]], [[ask]] or [[deny]]."
            raise BrokenRules(_line_of(key, lines, everywhere), cause)
    entries = []
    for header, span in zip(headers, map(range, starts, [*starts[1:], len(lines)]), strict=True):
        table = document[header].pop(0)
        for key in sorted({header, *table} & {"trust", "project", "session", "run"}) if of_project else ():
            raise BrokenRules(_line_of(key, lines, span), f"`{key}` belongs in the user's own rules, not a project's.")
        entries.append(RuleEntry(_read(header, table, lines, span, home), span))
    return entries


def _starts(lines: Sequence[str]) -> Iterator[int]:
    """The lines that open a rule. One that only looks so, inside a long string, leaves that string unclosed."""
    start = 0
    for number, line in enumerate(lines):
        if _header(line) and _is_toml(lines[start:number]):
            yield (start := number)


def _is_toml(lines: Sequence[str]) -> bool:
    try:
        tomltext.loads("\n".join([*lines, ""]))
    except ValueError:
        return False
    return True


def _read(header: str, table: dict[str, Any], lines: Sequence[str], span: range, home: str) -> StandingRule | Trust:
    try:
        if header == "trust":
            trust = _TrustTable.model_validate(table)
            return Trust(_real(trust.project, home), trust.digest)
        return _kept_inside(_Table.model_validate(table).rule(Ruling(header), home))
    except ValidationError as error:
        key = str(next(iter(error.errors()[0]["loc"]), header))
        known = (_TrustTable if header == "trust" else _Table).model_fields
        raise BrokenRules(_line_of(key, lines, span), explain(error, known, "key")) from None


def _kept_inside(rule: StandingRule) -> StandingRule:
    """An agent can make a folder named `$HOME`, and "Always allow" in 0.1.0 saved such a name as it was."""

    def leads_out(path: str) -> bool:
        return path.startswith("/") or is_within(path, "~") or ".." in path.split("/")

    from_a_card = rule.decision is Ruling.ALLOW and rule.kind == "edit" and (rule.project or rule.session)
    if from_a_card and not leads_out(rule.pattern) and any(leads_out(path) for _, path in rule.readings):
        return replace(rule, readings=(), problem="It may be a name in the project. For a path outside, use `~` or `/`")
    return rule


def _line_of(key: str, lines: Sequence[str], span: range) -> int:
    names_it = re.compile(rf"""[\s\["']*{re.escape(key)}["']?\s*[=.\]]""").match
    return next((number for number in span if names_it(lines[number])), span.start) + 1


def with_rules(text: str, rules: Sequence[StandingRule | Trust], home: str) -> str:
    added = "" if text.endswith("\n") else "\n"
    for rule in rules:
        keys = {"project": rule.project and with_tilde(rule.project, home)}
        if isinstance(rule, Trust):
            header, keys["digest"] = "trust", rule.digest
        else:
            header = rule.decision
            keys |= {"session": rule.session, rule.kind: rule.pattern, "cwd": None if rule.cwd == "." else rule.cwd}
            keys |= {"note": rule.note, "run": rule.run}
        added += f"\n[[{header}]]\n" + "".join(f"{key} = {_quoted(value)}\n" for key, value in keys.items() if value)
    return text + (added.replace("\n", "\r\n") if "\r\n" in text else added)


def _quoted(value: str) -> str:
    if value.isprintable() and "'" not in value and ('"' in value or "\\" in value):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def without(text: str, entries: Collection[RuleEntry]) -> str:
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
