"""How a command's text takes its arguments, which differs from host to host."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Dialect:
    """`$ARGUMENTS` stands for all of them in every dialect. The default has nothing else, as suits a plain skill."""

    first_position: int | None = None
    """The number by which `$N` names the first argument, if it has positions."""
    indexed: bool = False
    """`$ARGUMENTS[N]` names one, from 0."""
    last_takes_rest: bool = False
    """The highest position in the text gets all the arguments that remain."""
    named: bool = False
    """`$NAME` is given as `NAME=value`, and `$$` is a dollar sign."""
    inline: bool = False
    """It runs !`command` and brings in `@path`."""
    whole_words: bool = False
    """`$N` and !`command` count only as words of their own, `\\$` is a dollar sign, and a ```! block runs too.

    A position with no argument stays as it is written.
    """
    session_variable: str = ""
    """The `${NAME}` that stands for the session's id."""
