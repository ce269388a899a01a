"""sed, whose scripts can read files (`r`), write them (`w`) and run commands (`e`)."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.values import ANY, NUMBER, find_mark, may_be_several

_only_lines = re.compile(r"(?>(?:[0-9$\x0e]*+(?:,\+?[0-9$\x0e]++)?[pdq=](?:; *+|\Z))*)").fullmatch
_separators = re.compile(r"[ \t\n;]*").match
_line_address = re.compile(r"[ \t]*(?:[+~]?[0-9\x0e]+(?:~[0-9]+)?|\$)?[ \t]*").match
_address_flags = re.compile(r"[IM \t]*").match
_negation = re.compile(r"[! \t]*").match
_label = re.compile(r"[ \t]*+[\w.-]*+[ \t]*+(?=[\n;}]|\Z)").match
_count = re.compile(r"[ \t]*[0-9]*").match
_text = re.compile(r"(?>(?:[^\\\n]|\\.)*)", re.DOTALL).match
_line = re.compile(r"[^\n]*").match
_flags = re.compile(r"[gpiImM0-9 \t]*").match
_bracket = re.compile(r"\[\^?+\]?+(?>(?:\[:[a-z]+:\]|\[(?![:.=])|[^\]\[\n])*)\]").match
_command_end = re.compile(r"[ \t]*(?=[\n;}#]|\Z)").match


class _NotUnderstood(Exception):
    pass


def check_sed(call: Invocation) -> None:
    arguments = call.options()
    files = arguments.operands
    scripts = arguments.values("-e")
    in_place = arguments.has("-i")
    if in_place and files[:1] == [""]:  # BSD's `-i ''`
        files = files[1:]
    if not arguments.has("-e", "-f"):
        scripts, files = files[:1], files[1:]
    if arguments.spills or any(map(may_be_several, scripts)):
        call.doubt("has a script that the shell could expand")
    script = "\n".join(scripts)
    if not _only_lines(script):
        call.findings.budget.spend(len(script) // 20)
        try:
            _Script(call, script).follow()
        except _NotUnderstood:
            call.doubt("has a script that is not known to be read-only")
            call.findings.text(script, call.state)
    for file in files:
        call.read(file)
    if in_place:
        backups = [
            ANY if "*" in suffix or "/" in suffix else file + suffix
            for suffix in arguments.values("-i")[-1:]
            for file in files
        ]
        for file in [*files, *backups] or [""]:
            call.findings.write(file, call.state, "`sed -i` edits files in place", plain=True)


class _Script:
    def __init__(self, call: Invocation, text: str) -> None:
        self.call = call
        self.text = text
        self.position = 0

    def follow(self) -> None:
        if find_mark(self.text.replace(NUMBER, "")):
            raise _NotUnderstood
        while True:
            self._take(_separators(self.text, self.position))
            if self.position == len(self.text):
                return
            self._address()
            if self.text.startswith(",", self.position):
                self.position += 1
                self._address()
            self._take(_negation(self.text, self.position))
            start = self.position
            self._command(self._next())
            # An unknown number is safe only as an address: elsewhere it could be a delimiter, or empty.
            if NUMBER in self.text[start : self.position]:
                raise _NotUnderstood

    def _take(self, match: re.Match[str] | None) -> str:
        if match is None:
            raise _NotUnderstood
        self.position = match.end()
        return match[0]

    def _next(self) -> str:
        if self.position >= len(self.text):
            raise _NotUnderstood
        self.position += 1
        return self.text[self.position - 1]

    def _address(self) -> None:
        if self._take(_line_address(self.text, self.position)).strip():
            return
        if self.text.startswith(("/", "\\"), self.position):
            self._delimited("/" if self._next() == "/" else self._next(), is_pattern=True)
            self._take(_address_flags(self.text, self.position))

    def _delimited(self, delimiter: str, *, is_pattern: bool) -> None:
        if delimiter in "\\\n[]" or not delimiter.isascii():
            raise _NotUnderstood
        while (piece := self._next()) != delimiter:
            if piece == "\\":
                piece = self._next()
            elif piece == "\n":
                raise _NotUnderstood
            elif piece == "[" and is_pattern:
                self._take(_bracket(self.text, self.position - 1))
            if piece == NUMBER:
                raise _NotUnderstood

    def _command(self, name: str) -> None:
        text = self.text
        if name in "sy":
            delimiter = self._next()
            self._delimited(delimiter, is_pattern=name == "s")
            self._delimited(delimiter, is_pattern=False)
            self._take(_flags(text, self.position))
            if text.startswith(("w", "e"), self.position):
                self._command(self._next())
        elif name in "wW":
            file = self._take(_line(text, self.position)).lstrip(" \t")
            self.call.findings.output(file, self.call.state, "the `sed` script writes a file with `w`", plain=True)
        elif name in "rR":
            self.call.read(self._take(_line(text, self.position)).lstrip(" \t"))
        elif name == "e":
            self.call.findings.doubt("the `sed` script runs a command with `e`")
            self.call.mention([self._take(_line(text, self.position))])
        elif name in "aic":
            self._take(_text(text, self.position))
        elif name == "#":
            self._take(_line(text, self.position))
        elif name in ":btT":
            self._take(_label(text, self.position))
            return
        elif name in "qQl":
            self._take(_count(text, self.position))
        elif name == "{":
            return
        elif name not in "}=dDgGhHnNpPxzF":
            raise _NotUnderstood
        self._take(_command_end(text, self.position))
