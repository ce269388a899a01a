"""A call's arguments as a flat list, and what they say that it does."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bridge.policy.mcp import grammar, keys, nouns, statements, verbs
from bridge.policy.mcp.names import Name
from bridge.policy.mcp.report import Evidence, Kind
from bridge.policy.mcp.words import Words, split

_DEEPEST = 64
_LONGEST_SELECTOR = 200
_SELECTOR = re.compile(r"[\w.:-]{1,80}")
_SCRIPT_URL = re.compile(r"(?:javascript|vbscript|data):", re.I)
_IGNORED_BY_BROWSERS = re.compile(r"[\x00-\x20]")
_TRUE = (True, "true", "True", "yes", "1")
_FALSE = (None, False, "", "false", "False", "no", "0")


class Argument(NamedTuple):
    """One plain value, at any depth. A list's items take the list's key, and a mapping's keys are values too."""

    key: Words
    value: object
    parent: Words = ()

    @property
    def joined(self) -> str:
        return "".join(self.key)


class TooDeepError(Exception):
    pass


def flatten(value: Any, key: Words = (), parent: Words = (), depth: int = 0) -> Iterator[Argument]:
    if depth > _DEEPEST:
        raise TooDeepError
    if isinstance(value, Mapping):
        for inner, item in value.items():
            if isinstance(inner, str) and re.search(r"[/.~$]", inner):  # `{"files": {"a.txt": "..."}}`
                yield Argument(key, inner, parent)
                yield from flatten(item, (), key, depth + 1)
            else:
                yield from flatten(item, split(str(inner)), key, depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from flatten(item, key, parent, depth + 1)
    elif (decoded := _decoded(key, value)) is not None:
        yield from flatten(decoded, key, parent, depth + 1)
        if key[-1] in keys.PATHS:  # a server that does not decode it takes the string itself as the path
            yield Argument(key, value, parent)
    else:
        yield Argument(key, value, parent)


def _decoded(key: Words, value: object) -> object:
    if not key or not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return None
    try:
        return json.loads(value) if key[-1] in keys.CONTAINERS or key[-1] in keys.PATHS else None
    except ValueError:
        return None
    except RecursionError:
        raise TooDeepError from None


def selections(name: Name, arguments: list[Argument]) -> Iterator[Evidence]:
    """What each argument that chooses an action, or holds a statement, says of the call."""
    for argument in arguments:
        if not isinstance(value := argument.value, str) or not value.strip():
            continue
        key = argument.joined
        is_step = key == "type" and "".join(argument.parent) in keys.STEPS
        if key in keys.SELECTORS or is_step or (key in keys.LOOSE_SELECTORS and not argument.parent):
            if verdict := _selection(name, argument, value.strip()):
                yield verdict
        elif _is_statement(name, key, value):
            if not statements.only_reads(value):
                yield Evidence(Kind.OTHER, "its statement may change data")
            elif name.has(nouns.STATEMENTS):
                yield Evidence(Kind.READ, "its statement only reads")


def _selection(name: Name, argument: Argument, value: str) -> Evidence | None:
    key = argument.joined
    is_command = key in ("command", "cmd")
    if is_command and not _SELECTOR.fullmatch(value):
        return Evidence(Kind.RUN, f"its `{key}` is a command line")
    verdict = _judge_selector(name, key, value[:_LONGEST_SELECTOR])
    if verdict is None or (verdict.kind is Kind.READ and is_command and value not in verbs.READING_COMMANDS):
        if key in keys.LOOSE_SELECTORS:
            return None
        decides = key in keys.ACTIONS and not argument.parent
        return Evidence(Kind.OTHER, f"its `{key}` does not show that it only reads", open=not decides)
    if verdict.kind is Kind.READ and (argument.parent or key in keys.LOOSE_SELECTORS or key in ("tool", "toolname")):
        return None
    return Evidence(verdict.kind, f"its `{key}` {verdict.why}")


def _judge_selector(name: Name, key: str, value: str) -> Evidence | None:
    """None if the value is not understood."""
    if key.endswith("method") and value.lower() in verbs.READING_METHODS:
        return Evidence(Kind.READ, "only reads")
    if key.endswith("method") and (value.isupper() or name.has(verbs.REQUESTS)):
        return Evidence(Kind.OTHER, "may change something")
    verdict = grammar.judge(name.with_action(value))
    # The tool's own nouns can make any value look like a read.
    unproven = verdict.kind is Kind.READ and not (_SELECTOR.fullmatch(value) and grammar.has_reading_word(value))
    return None if verdict.open or unproven else verdict


def _is_statement(name: Name, key: str, value: str) -> bool:
    if key in keys.STATEMENTS:
        return True
    if name.has(nouns.PROSE):
        return False
    if key in keys.QUERIES and (grammar.takes_statement(name) or name.has(nouns.DATABASE_OBJECTS & nouns.STATEMENTS)):
        return True
    return name.has(nouns.STATEMENTS) and statements.looks_like_statement(value)


def side_effects(name: Name, arguments: list[Argument]) -> Iterator[Evidence]:
    """What would make a call that seems to read or navigate do more."""
    for argument in arguments:
        key, value = argument.joined, argument.value
        if value in _FALSE:
            continue
        if isinstance(value, str):
            is_address = bool(argument.key) and argument.key[-1] in keys.ADDRESSES
            if key in keys.CODE or (is_address and _SCRIPT_URL.match(_IGNORED_BY_BROWSERS.sub("", value))):
                yield Evidence(Kind.RUN, f"its `{key}` holds code to run")
            elif value in keys.WRITING_STAGES:
                yield Evidence(Kind.OTHER, f"its `{value}` stage stores the result")
            elif key in keys.REPLACEMENTS:
                yield Evidence(Kind.WRITE if name.edits_files else Kind.OTHER, "it is given replacement text")
        if name.has(verbs.REQUESTS) and not keys.BODIES.isdisjoint((key, "".join(argument.parent))):
            yield Evidence(Kind.OTHER, "it sends a body")
        if value in _TRUE and key in keys.EDITING_SWITCHES:
            yield Evidence(Kind.WRITE, f"its `{key}` switch changes files")
        elif value in _TRUE and (key in keys.SWITCHES or not keys.SWITCH_PREFIXES.isdisjoint(argument.key[:1])):
            yield Evidence(Kind.OTHER, f"its `{key}` switch changes something")
