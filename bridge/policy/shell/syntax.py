"""The tree that the parser builds. The classes are plain because dataclasses would double the import time."""

from __future__ import annotations

from typing import NamedTuple


class Unsupported(Exception):
    """The line is outside the subset. The message names what was found."""


class WorkBudget:
    """Bounds the work done on one line, across parsing, nested shells and loops."""

    __slots__ = ("depth", "steps")

    def __init__(self) -> None:
        self.steps = 30_000
        self.depth = 0

    def spend(self, steps: int = 1) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Unsupported("too many parts")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > 40:
            raise Unsupported("too much nesting")

    def ascend(self) -> None:
        self.depth -= 1


class Parameter(NamedTuple):
    name: str
    quoted: bool
    altered: bool = False
    """An operator or a subscript makes the result differ from the variable's value."""
    operand: Word = ""
    several: bool = False
    """`$@` or `${name[@]}`, which give many words even in quotes."""


class Substitution(NamedTuple):
    body: Node
    quoted: bool
    is_pipe: bool = False


class Arithmetic(NamedTuple):
    expression: Word


class Assignment(NamedTuple):
    name: str
    words: list[Word]
    replaces: bool
    """False for `+=` and for arrays, whose resulting value is not followed."""


class Redirect:
    """For a heredoc, `target` is the body, which is filled in once the line ends."""

    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Simple(NamedTuple):
    assignments: list[Assignment]
    words: list[Word]
    redirects: list[Redirect]


class Pipeline(NamedTuple):
    parts: list[Node]


class Chain(NamedTuple):
    """Commands joined by `&&`, `||` or `;`."""

    first: Node
    rest: list[tuple[str, Node]]


class Negation(NamedTuple):
    body: Node


class Subshell(NamedTuple):
    body: Node


class Redirected(NamedTuple):
    body: Node
    redirects: list[Redirect]


class Branches(NamedTuple):
    """`if` or `case`: the words are expanded, and then any of the parts may run, in order."""

    words: list[Word]
    parts: list[Node]


class Loop(NamedTuple):
    body: Node
    variable: str = ""
    items: list[Word] | None = None


class Condition(NamedTuple):
    """`[[ ... ]]`."""

    words: list[Word]


class Unvouched(NamedTuple):
    """Parses, and is searched for paths, but is never a read."""

    why: str
    body: Node


Part = str | Parameter | Substitution | Arithmetic
Word = str | list[Part]
"""A string needs no further expansion."""
Node = Simple | Pipeline | Chain | Negation | Subshell | Redirected | Branches | Loop | Condition | Unvouched
