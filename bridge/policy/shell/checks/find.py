"""find, whose arguments are an expression."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.values import (
    FOUND,
    LOOSE,
    find_glob,
    find_mark,
    may_be_option,
    may_equal,
    may_vanish,
    quoted,
)


def _primaries(names: str) -> frozenset[str]:
    return frozenset(f"-{name}" for name in names.split())


_ALONE = _primaries(
    """a and o or not print print0 ls prune quit true false empty readable writable executable nouser nogroup depth d
    xdev mount follow daystart noleaf warn nowarn ignore_readdir_race noignore_readdir_race help -help version -version
    acl xattr sparse"""
) | {"(", ")", "!", ","}
_WITH_TEXT = _primaries(
    """name iname path ipath wholename iwholename regex iregex lname ilname type xtype size perm user group uid gid
    links inum mtime atime ctime mmin amin cmin Btime Bmin used maxdepth mindepth fstype regextype printf context flags
    newermt newerat newerct newerBt"""
)
_WITH_FILE = _primaries("newer anewer cnewer mnewer Bnewer samefile") | {
    f"-newer{own}{other}" for own in "aBcm" for other in "aBcm"
}
_OUTPUTS = _primaries("fprint fprint0 fprintf fls")
_RUNNERS = _primaries("exec execdir ok okdir")
_ACTIONS = _OUTPUTS | _RUNNERS | {"-delete", "-files0-from"}
_OTHER_OUTPUT = _ACTIONS | _primaries("printf ls help -help version -version")
_TAKING_WORDS = _ACTIONS | _WITH_TEXT | _WITH_FILE


def listed_by(argv: list[str]) -> tuple[str, ...]:
    """What a command prints, if it is a `find` that prints only the paths below its roots."""
    if argv[:1] != ["find"]:
        return ()
    roots, rest = _roots(argv[1:])
    if any(map(may_be_option, roots)) or any(may_equal(word, other) for word in rest for other in _OTHER_OUTPUT):
        return ()
    return tuple(_below(root) for root in roots)


def _roots(words: list[str]) -> tuple[list[str], list[str]]:
    """The starting points, and the expression in reverse."""
    rest = words[::-1]
    while rest and re.fullmatch("-[HLPEXsxd]|-O[0-9]|--", rest[-1]):
        rest.pop()
    roots = []
    while rest and rest[-1][:1] != "-" and rest[-1] not in ("(", "!"):
        roots.append(rest.pop())
    return roots or ["."], rest


def _below(root: str) -> str:
    return f"{root.rstrip('/')}/{FOUND}"


def check_find(call: Invocation) -> None:
    roots, rest = _roots(call.words)
    for root in roots:
        _check_expansion(call, root)
        call.read(root)
    while rest:
        call.findings.budget.spend()
        word = rest.pop()
        if word in _ALONE:
            continue
        if word in _RUNNERS:
            _run(call, word, rest, roots)
        elif word == "-delete":
            for root in roots:
                call.write(root, "removes files with `-delete`", recursive=True)
        elif word in _TAKING_WORDS:
            _take_value(call, word, rest)
        elif may_equal(word, ";"):
            call.doubt("has a `;` that ends no action")
        elif find_mark(word):
            _check_expansion(call, word)
        elif word[:1] == "-" and not word[1:].isdigit():
            call.doubt(f"has an option that is not known to be read-only: {quoted(word)}")


def _take_value(call: Invocation, primary: str, rest: list[str]) -> None:
    value = rest.pop() if rest else ""
    if LOOSE in value or find_glob(value):
        _check_expansion(call, value)
    elif may_vanish(value) and _has_action(call, rest) and not _survives_shift(call, rest):
        call.doubt("has a value that could be empty, which would shift the words after it")
    if primary in _OUTPUTS:
        call.apply("file", value, primary)
        if primary == "-fprintf" and rest:
            rest.pop()
    elif primary == "-files0-from":
        call.apply("names", value)
        call.doubt("takes its starting points from a file")
    elif primary in _WITH_FILE:
        call.read(value)
    elif primary in ("-name", "-iname", "-path"):
        call.findings.text(value, call.state)


def _survives_shift(call: Invocation, rest: list[str]) -> bool:
    """If the next word is taken for a missing value, the rest still holds no action that was not seen."""
    if rest[-1] in _ALONE:
        return True
    if rest[-1] in _RUNNERS:
        return not _has_action(call, rest[:-1])
    return rest[-1] in _TAKING_WORDS and len(rest) > 1 and re.match(r"[\w./*]", rest[-2]) is not None


def _has_action(call: Invocation, words: list[str]) -> bool:
    call.findings.budget.spend(len(words))
    return any(may_equal(word, action) for word in words for action in _ACTIONS)


def _check_expansion(call: Invocation, word: str) -> None:
    call.findings.budget.spend(10 + len(word) // 20)
    if find_mark(word) and may_be_option(word) and any(may_equal(word, primary) for primary in _TAKING_WORDS):
        call.doubt(f"has an argument that could expand to an action such as `-delete`: {quoted(word)}")


def _run(call: Invocation, primary: str, rest: list[str], roots: list[str]) -> None:
    argv: list[str] = []
    may_have_ended = False
    while rest and (word := rest.pop()) != ";" and not (word == "+" and argv and "{}" in argv[-1]):
        if LOOSE in word or (may_have_ended and _has_action(call, [word])):
            call.doubt(f"has an argument that could end `{primary}` early")
        if find_mark(word) and (may_equal(word, ";") or may_equal(word, "+") or may_equal(word, "{}")):
            may_have_ended = True
            if find_glob(word):
                _check_expansion(call, word)
        argv.append(word)
    if not argv:
        return
    batched = word == "+"
    if batched and (argv[-1] != "{}" or primary.startswith("-ok")):
        call.doubt(f"has a `+` that may not end `{primary}`")
    for root in roots:
        call.findings.budget.spend(sum(part.count("{}") for part in argv) * len(root) // 200)
        # What is found starts with the root, so it is an option only if the root can be one.
        found = "./" + FOUND if primary.endswith("dir") else _below(root)
        state = call.state.enter(_below(root)) if primary.endswith("dir") else call.state
        command = [part.replace("{}", found) for part in argv]
        call.shell.command([*command, found] if batched else command, state)
