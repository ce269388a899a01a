"""Putting an argument into a command line so that the shell takes it as text, wherever in the line it stands."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

_PLAIN = re.compile(r"[\w@%+=:,./-]*")
_TOKEN = re.compile(r"""\\.|\$?\(\(|\$\(|\$\{\w+\}|\$[{\['"]|<<<|<<|(?<![^\s;&|(])(?:#|case\s)|.""", re.DOTALL)
_NOT_FOLLOWED = ("`", "$((", "${", "$[")
_NOT_FOLLOWED_UNQUOTED = ("((", "$'", '$"', "<<")
_BETWEEN_WORDS = " \t\n;&|()"


@dataclass(frozen=True, slots=True)
class Value:
    text: str
    words: tuple[str, ...] | None = None
    """For several arguments: outside quotes, each is a word of its own."""


class CannotQuote(ValueError):
    pass


def command_line(parts: Sequence[str | Value]) -> str:
    line = ""
    for index, part in enumerate(parts):
        if isinstance(part, Value):
            following = next((each for each in parts[index + 1 :] if each), "")
            line += _quoted(part, line, isinstance(following, str) and following[:1] in _BETWEEN_WORDS)
        else:
            line += part
    return line


def _quoted(value: Value, before: str, ends_word: bool) -> str:
    if _PLAIN.fullmatch(value.text):
        return value.text
    match _quote_open(before):
        case None:
            raise CannotQuote
        case "'":
            return value.text.replace("'", "'\\''")
        case '"':
            return re.sub(r'([\\"$`])', r"\\\1", value.text)
    # In `NAME=$ARGUMENTS make`, a second word would be the program.
    alone = ends_word and before[-1:] in _BETWEEN_WORDS
    return shlex.join(value.words) if value.words is not None and alone else shlex.quote(value.text)


def _quote_open(line: str) -> str | None:
    """The quote that is open at the end, or "". None in or after what has rules of its own, such as a here-document."""
    opened, token = [""], ""
    for token in _TOKEN.findall(line):
        if opened[-1] == "#":
            opened = opened[:-1] if "\n" in token else opened
        elif opened[-1] == "'":
            opened = opened[:-1] if "'" in token else opened
        elif token in _NOT_FOLLOWED:
            return None
        elif token == "$(":
            opened.append("(")
        elif opened[-1] == '"':
            opened = opened[:-1] if token in ('"', '$"') else opened
        elif token in _NOT_FOLLOWED_UNQUOTED or (token.startswith("case") and len(opened) > 1):
            return None
        elif token in ("'", '"', "(", "#"):
            opened.append(token)
        elif token == ")" and len(opened) > 1:
            opened.pop()
    if opened[-1] == "#" or (token in ("$", "\\") and opened[-1] != "'"):
        return None
    return opened[-1].strip("(")
