"""Sorts a program's arguments into options and operands, as its entry in `programs/` describes them."""

import re
from functools import cache
from typing import NamedTuple

from bridge.policy.shell.programs.schema import Program
from bridge.policy.shell.values import (
    LOOSE,
    NO_DASH,
    NUMBER,
    REF,
    SPLIT,
    STAR,
    TOKEN,
    find_glob,
    find_mark,
    may_be_option,
    may_vanish,
)

_whole_variable = re.compile(rf"\w+=[\w./-]*{SPLIT}").fullmatch
_after_number = re.compile(f"[{NO_DASH}]*{NUMBER}[{NO_DASH}0-9]*[^{NO_DASH}0-9]").match


class Option(NamedTuple):
    name: str
    """The first of its spellings."""
    takes: str
    roles: tuple[str, ...]


class Arguments:
    __slots__ = ("given", "operands", "paths_from", "roles", "spills", "unknown", "unsure")

    def __init__(self) -> None:
        self.given: list[tuple[Option, str | None]] = []
        self.operands: list[str] = []
        self.paths_from: int | None = None
        """How many operands came before `--`."""
        self.roles: set[str] = set()
        self.spills = False
        """An option's value may expand to several words, and the others would be operands."""
        self.unknown: list[str] = []
        self.unsure: list[str] = []
        """Words that could turn out to be any option."""

    def add(self, option: Option, value: str | None) -> None:
        self.given.append((option, value))
        self.roles.update(option.roles)

    def has(self, *names: str) -> bool:
        return any(option.name in names for option, _ in self.given)

    def values(self, *names: str) -> list[str]:
        return [value for option, value in self.given if option.name in names and value is not None]


@cache
def option_table(description: str, single_dash: bool) -> dict[str, Option]:
    """Built on first use, which keeps the import fast."""
    table: dict[str, Option] = {}
    for entry in description.split():
        spelling, _, role_names = entry.partition(":")
        names = spelling.rstrip("=?")
        takes = spelling[len(names) :]
        roles = tuple(role_names.split("+")) if role_names else ()
        if not single_dash and re.fullmatch(r"-[^-,][^,]+", names):
            table.update({f"-{letter}": Option(f"-{letter}", takes, roles) for letter in names[1:]})
        else:
            spellings = names.split(",")
            table.update(dict.fromkeys(spellings, Option(spellings[0], takes, roles)))
    return table


def parse_arguments(program: Program, words: list[str]) -> Arguments:
    table = option_table(program.options, program.single_dash)
    found = Arguments()
    rest = words[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            found.paths_from = len(found.operands)
            break
        is_option = word[:1] == "-" and word != "-"
        if find_mark(word) and (LOOSE in word or (not is_option and _may_hide_option(program, table, word, rest))):
            found.unsure.append(word)
        if not is_option:
            found.operands.append(word)
            if program.ordered:
                break
        elif word[1] == "-" or program.single_dash:
            _long(program, table, word, rest, found)
        else:
            _cluster(table, word, rest, found)
    found.operands += reversed(rest)
    return found


def _may_hide_option(program: Program, table: dict[str, Option], operand: str, rest: list[str]) -> bool:
    if may_be_option(operand) or (program.ordered and rest and may_vanish(operand)):
        return True
    # A number may be negative, and `-1x` is a cluster to a program that has digits for options.
    return bool(_after_number(operand)) and any(name[1:2] in "#0123456789" for name in table)


def _long(program: Program, table: dict[str, Option], word: str, rest: list[str], found: Arguments) -> None:
    name, equals, value = word.partition("=")
    option = table.get(name)
    if option is None and len(name) > 2:
        # An abbreviation of a harmless option could be the whole name of one that the table lacks.
        matches = {option for spelling, option in table.items() if spelling.startswith(name)}
        if len(matches) == 1:
            option = matches.pop()
        if option is None or not program.complete:
            found.unknown.append(word)
    if option is None:
        found.unknown.append(word)
    elif equals:
        if not option.takes:
            found.unknown.append(word)
        found.spills = found.spills or _may_split(value)
        found.add(option, value)
    else:
        _with_next(option, rest, found)


def _cluster(table: dict[str, Option], word: str, rest: list[str], found: Arguments) -> None:
    for index, letter in enumerate(word[1:64], 2):
        option = table.get("-" + letter) or (table.get("-#") if letter in "0123456789" + NUMBER else None)
        attached = word[index:]
        if option is None:
            found.unknown.append(word)
        elif option.takes and attached:
            # If the attached value is empty, the option takes the next word, which shifts the meaning of the others.
            if rest and not attached.strip(REF + NO_DASH + STAR):
                found.unsure.append(word)
            found.spills = found.spills or _may_split(attached)
            found.add(option, attached)
            return
        else:
            _with_next(option, rest, found)
    if len(word) > 64:
        found.unknown.append(word)


def _with_next(option: Option, rest: list[str], found: Arguments) -> None:
    if option.takes in ("", "?") or not rest:
        found.add(option, None)
        return
    for _ in option.takes:
        if not rest:
            return
        value = rest.pop()
        if find_mark(value):
            shifts = may_vanish(value) and bool(rest) and (rest[-1][:1] == "-" or may_vanish(rest[-1]))
            if shifts or LOOSE in value or (find_glob(value) and may_be_option(value)):
                found.unsure.append(value)
            elif find_glob(value) or _may_split(value):
                found.spills = True
    found.add(option, value)


def _may_split(value: str) -> bool:
    # If `name=$variable` splits, the further words are the user's own and not the line's.
    return TOKEN in value and not _whole_variable(value)
