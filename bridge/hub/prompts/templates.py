"""A command's or a skill's text with its arguments filled in, as the host that it was written for would.

The text is cut into its parts first, so nothing in an argument is ever taken for a command or a placeholder.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bridge.hub.prompts.quoting import CannotQuote, Value, command_line
from bridge.model.library import Entry

_QUOTED = r"""(?<![^\s=])(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|“([^”“]*)”)"""
_WORD = re.compile(rf"(?:{_QUOTED}|\S)+", re.DOTALL)
_INLINE = re.compile(r"(?<!`)!`([^`]+)`")
_INLINE_AS_WORD = re.compile(r"(?s)```![ \t]*\n(.*?)\n?[ \t]*```|(?<!\S)!`([^`]+)`")


@dataclass(frozen=True, slots=True)
class InlineCommand:
    line: str
    quoted: bool = True
    """If not, an argument stands where it cannot be quoted, and the line must not run."""


@dataclass(slots=True)
class Filled:
    parts: list[str | InlineCommand] = field(default_factory=list)
    mentioning: str = ""
    """The text in which to look for `@path`. It has an argument only where that completes a path."""
    missing: list[str] = field(default_factory=list)
    """The named arguments that were not given."""


def fill(entry: Entry, arguments: str, session: str) -> Filled:
    dialect, filler, filled = entry.dialect, _Filler(entry, arguments, session), Filled()
    pattern, position = _INLINE_AS_WORD if dialect.whole_words else _INLINE, 0
    for inline in (*(pattern.finditer(entry.body) if dialect.inline else ()), None):
        prose = list(filler.cut(entry.body[position : inline.start() if inline else None]))
        filled.parts.append(_joined(prose))
        filled.mentioning += f"{_mentioning(prose)} " if dialect.inline else ""
        if inline:
            filled.parts.append(_command(list(filler.cut(inline[inline.lastindex or 0].strip()))))
            position = inline.end()
    if arguments and not filler.used:
        filled.parts.append(f"\n\nARGUMENTS: {arguments}")
    filled.missing = list(dict.fromkeys(filler.missing))
    return filled


def words_of(arguments: str) -> list[str]:
    """A quote counts only at the start of a word or after `=`, so an apostrophe or a backslash stays as typed."""

    def unquoted(quote: re.Match[str]) -> str:
        return re.sub(r'\\(["\\])', r"\1", quote[1]) if quote[1] else quote[2] or quote[3] or ""

    return [re.sub(_QUOTED, unquoted, each[0], flags=re.DOTALL) for each in _WORD.finditer(arguments)]


def _joined(parts: list[str | Value]) -> str:
    return "".join(each if isinstance(each, str) else each.text for each in parts)


def _command(parts: list[str | Value]) -> InlineCommand:
    try:
        return InlineCommand(command_line(parts))
    except CannotQuote:
        return InlineCommand(_joined(parts), quoted=False)


def _mentioning(parts: list[str | Value]) -> str:
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        elif re.search(r"@\S*\Z", text[-4096:]):
            path = part.words[0] if part.words else part.text
            path = path.removeprefix("@") if text.endswith("@") else path
            text += re.sub(r'[^\S ]|["”]|(?<=[^/])@', "\0", path).replace(" ", "\\ ")
    return text


class _Filler:
    def __init__(self, entry: Entry, arguments: str, session: str) -> None:
        dialect = self._dialect = entry.dialect
        self._words = words_of(arguments)
        self._all = Value(arguments, tuple(self._words))
        self._variables = {**entry.variables, dialect.session_variable: session}
        self._names = {name: index for index, name in enumerate(entry.argument_names)}
        self._assigned: dict[str, str] = {}
        self.used = False
        self.missing: list[str] = []
        end = r"(?!\w|\.\d)" if dialect.whole_words else ""
        forms = (
            (dialect.whole_words, r"(?<!\\)\\(?P<literal>\$)(?=\d|ARGUMENTS)"),
            (dialect.named, r"\$(?P<dollar>\$)"),
            (True, r"\$\{(?P<variable>\w+)\}"),
            (dialect.indexed, r"\$ARGUMENTS\[(?P<index>\d{1,9})\]"),
            (True, r"\$(?P<all>ARGUMENTS)" + (r"(?![A-Z0-9_])" if dialect.named else "")),
            (dialect.first_position is not None, rf"\$(?P<position>\d{{1,{1 if dialect.named else 9}}}){end}"),
            (dialect.named, r"\$(?P<assigned>[A-Z][A-Z0-9_]*)"),
            (self._names, rf"\$(?P<name>{'|'.join(map(re.escape, self._names))})(?![\w\[])"),
        )
        self._pattern = re.compile("|".join(form for wanted, form in forms if wanted))
        found = [(each.lastgroup, each[each.lastgroup or 0]) for each in self._pattern.finditer(entry.body)]
        self._highest = max((int(text) for kind, text in found if kind == "position"), default=None)
        if wanted := {text for kind, text in found if kind == "assigned"}:
            pairs = [word.partition("=") for word in self._words]
            self._assigned = {name: value for name, equals, value in pairs if equals and name in wanted}
            self._words = ["".join(pair) for pair in pairs if not (pair[1] and pair[0] in wanted)]
            self.used = not self._words

    def cut(self, text: str) -> Iterator[str | Value]:
        position = 0
        for found in self._pattern.finditer(text):
            if (value := self._value(found.lastgroup, found[found.lastgroup or 0])) is not None:
                yield from (text[position : found.start()], value)
                position = found.end()
        yield text[position:]

    def _value(self, kind: str | None, text: str) -> str | Value | None:
        """None leaves the placeholder as it is written."""
        match kind:
            case "variable":
                return Value(self._variables[text]) if text in self._variables else None
            case "all":
                self.used = True
                return self._all
            case "index":
                return self._at(int(text))
            case "position":
                rest = self._dialect.last_takes_rest and int(text) == self._highest
                return self._at(int(text) - (self._dialect.first_position or 0), rest)
            case "name":
                return self._at(self._names[text]) or ""
            case "assigned" if text in self._assigned:
                return Value(self._assigned[text])
            case "assigned":
                self.missing.append(text)
                return None
        return text

    def _at(self, index: int, with_rest: bool = False) -> str | Value | None:
        if not 0 <= index < len(self._words):
            return None if index < 0 or self._dialect.whole_words else ""
        self.used = True
        rest = tuple(self._words[index:])
        return Value(" ".join(rest), rest) if with_rest else Value(rest[0])
