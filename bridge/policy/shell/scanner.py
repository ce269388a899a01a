"""Reads words: quoting, parameters and substitutions. Where bash, zsh and dash would disagree, it refuses."""

import re
from abc import ABC, abstractmethod

from bridge.policy.shell import values
from bridge.policy.shell.syntax import Arithmetic, Node, Parameter, Part, Substitution, Unsupported, Word, WorkBudget

_PLAIN = r"""[^ \t\n;&|<>()'"\\$`*?\[{~]"""
_literal_word = re.compile(rf"""(?:({_PLAIN}++)|'([^']*+)'|"([^"\\$`]*+)")(?=[ \t\n;&|)]|\Z)""").match
_unquoted_run = re.compile(r"""[^ \t\n;&|<>()'"\\$`]+""").match
_quoted_run = re.compile(r'[^"\\$`]+').match
_heredoc_run = re.compile(r"[^\\$`]+").match
_operand_run = re.compile(r"""[^'"\\$`{}()]+""").match
_arithmetic_run = re.compile(r"[\w \t\n+\-*/%<>=!&|^~?:,;.]+", re.ASCII).match
_backticks = re.compile(r"`((?>(?:[^`\\]|\\.)*))`", re.DOTALL).match
_ansi_string = re.compile(r"\$'((?>(?:[^'\\]|\\[^'])*))'").match
_bare_parameter = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]", re.ASCII).match
_braced_parameter = re.compile(r"(#?)([A-Za-z_]\w*|[0-9]+|[@*#?])(\[(?:[@*]|-?[0-9]+)\])?", re.ASCII).match
_slice = re.compile(r"(?::(?: +-)?[0-9]+|:(?=:))(?:: *-?[0-9]+)?\}").match
_operator = re.compile(r":?[-+?]|[#%/^,]").match
_zsh_modifier = re.compile(r":[aAcefFghlpPqQrsStuwWx&]").match
_UNQUOTED = str.maketrans(
    "*?[{,}~", values.STAR + values.QUERY + values.BRACKET + values.OPEN + values.COMMA + values.CLOSE + values.TILDE
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "e": "\x1b", "f": "\f", "v": "\v", "\\": "\\", '"': '"'}


class Scanner(ABC):
    def __init__(self, text: str, budget: WorkBudget) -> None:
        self.text = text
        self.position = 0
        self.budget = budget

    @abstractmethod
    def parenthesised(self) -> Node:
        """The commands of a substitution, through its closing parenthesis."""

    @abstractmethod
    def separate(self, text: str) -> Node:
        """The commands of another piece of text."""

    def word(self) -> Word | None:
        self.budget.spend()
        text = self.text
        if match := _literal_word(text, self.position):
            self.position = match.end()
            return match[match.lastindex or 0]
        parts: list[Part] = []
        while piece := text[self.position : self.position + 1]:
            self.budget.spend()
            if match := _unquoted_run(text, self.position):
                parts.append(match[0].translate(_UNQUOTED))
                self.position = match.end()
            elif piece == "'":
                end = text.find("'", self.position + 1)
                if end < 0:
                    raise Unsupported("an unclosed quote")
                parts.append(text[self.position + 1 : end])
                self.position = end + 1
            elif piece == '"':
                self._double_quoted(parts)
            elif piece == "\\":
                escaped = text[self.position + 1 : self.position + 2]
                if not escaped:
                    raise Unsupported("a trailing backslash")
                if escaped != "\n":
                    parts += ("", escaped)
                elif text.startswith(("<", ">"), self.position + 2):
                    raise Unsupported("a line break inside a redirect")
                self.position += 2
            elif piece in "$`":
                parts.append(self._expansion(quoted=False))
            elif piece in "<>" and text.startswith("(", self.position + 1):
                if parts:
                    raise Unsupported("a process substitution inside a word")
                self.position += 2
                parts.append(Substitution(self.parenthesised(), quoted=True, is_pipe=True))
            elif piece == "(" and parts:
                raise Unsupported("a parenthesis inside a word")
            else:
                break
        return parts or None

    def heredoc_body(self) -> Word:
        parts: list[Part] = [""]
        while self.position < len(self.text):
            if match := _heredoc_run(self.text, self.position):
                parts.append(match[0])
                self.position = match.end()
            else:
                parts.append(self._special_in_quotes())
        return parts

    def arithmetic(self) -> Arithmetic:
        """An expression, through its closing `))`."""
        self.budget.descend()
        parts: list[Part] = [""]
        depth = 0
        while depth or not self.text.startswith("))", self.position):
            self.budget.spend()
            piece = self.text[self.position : self.position + 1]
            if match := _arithmetic_run(self.text, self.position):
                parts.append(match[0])
                self.position = match.end()
            elif piece in ("$", "`"):
                parts.append(self._expansion(quoted=True))
            elif piece == "(" or (piece == ")" and depth):
                depth += 1 if piece == "(" else -1
                parts.append(piece)
                self.position += 1
            else:
                raise Unsupported("arithmetic that is more than numbers and names")
        self.position += 2
        self.budget.ascend()
        return Arithmetic(parts)

    def _double_quoted(self, parts: list[Part]) -> None:
        self.position += 1
        parts.append("")
        while not self.text.startswith('"', self.position):
            if match := _quoted_run(self.text, self.position):
                parts.append(match[0])
                self.position = match.end()
            elif self.position >= len(self.text):
                raise Unsupported("an unclosed quote")
            else:
                parts.append(self._special_in_quotes())
        self.position += 1

    def _special_in_quotes(self) -> Part:
        self.budget.spend()
        if self.text[self.position] != "\\":
            return self._expansion(quoted=True)
        escaped = self.text[self.position + 1 : self.position + 2]
        self.position += 2
        if escaped == "\n":
            return ""
        return escaped if escaped in '$`"\\' else "\\" + escaped

    def _expansion(self, *, quoted: bool) -> Part:
        text, start = self.text, self.position
        if text[start] == "`":
            return self._backticks(quoted=quoted)
        following = text[start + 1 : start + 2]
        if text.startswith("((", start + 1):
            self.position += 3
            return self.arithmetic()
        if following == "(":
            self.position += 2
            return Substitution(self.parenthesised(), quoted)
        if following == "{":
            self.position += 2
            return self._braced(quoted=quoted)
        if match := _bare_parameter(text, start + 1):
            return self._bare(match, quoted=quoted)
        if following == "'" and not quoted:
            return self._ansi()
        # `$[` is arithmetic, `$"` is translated, zsh has `$=x` and its kin, and braces can join `$` to a name.
        if text.startswith(("[", "=", "~", "^", "+", "\\\n"), start + 1) or (not quoted and following in tuple('",}')):
            raise Unsupported(f"`${following.strip()}`")
        self.position += 1
        return "$"

    def _bare(self, match: re.Match[str], *, quoted: bool) -> Parameter:
        name, text = match[0], self.text
        end = self.position = match.end()
        # zsh evaluates `$x[...]` as a subscript; the others would change the name before it is looked up.
        if text.startswith(("[", "\\\n"), end) or (not quoted and text.startswith(("{", "}"), end)):
            raise Unsupported(f"a bracket or a line break right after `${name[:20]}`")
        if name in "#$" and text.startswith(("(", "{", "'"), end):
            raise Unsupported(f"a bracket or a quote right after `${name}`")
        if name == "#" and _bare_parameter(text, end):
            raise Unsupported("a name right after `$#`")
        altered = bool(_zsh_modifier(text, end)) or (name.isdigit() and text[end : end + 1].isdigit())
        return Parameter(name, quoted, altered, several=name == "@")

    def _braced(self, *, quoted: bool) -> Parameter:
        text = self.text
        match = _braced_parameter(text, self.position)
        if not match:
            raise Unsupported("an indirect or unusual `${...}`")
        length, name, subscript = match.groups()
        several = name == "@" or subscript == "[@]"
        end = match.end()
        if text.startswith("}", end):
            self.position = end + 1
            return Parameter("#", quoted) if length else Parameter(name, quoted, bool(subscript), several=several)
        if not length and (match := _slice(text, end)):
            self.position = match.end()
            return Parameter(name, quoted, altered=True, several=several)
        if length or name in "#?" or not (match := _operator(text, end)):
            raise Unsupported("a `${...}` that can assign or evaluate")
        self.position = match.end()
        operand = self._operand()
        return Parameter(name, quoted, True, operand, several or "@" in text[end : self.position])

    def _operand(self) -> Word:
        self.budget.descend()
        parts: list[Part] = [""]
        while (piece := self.text[self.position : self.position + 1]) != "}":
            if match := _operand_run(self.text, self.position):
                parts.append(match[0])
                self.position = match.end()
            elif piece == '"':
                start = self.position
                self._double_quoted(parts)
                if re.search("['{}()]", self.text[start : self.position]):
                    raise Unsupported("nested quotes in `${...}`")
            elif piece in ("\\", "$", "`"):
                parts.append(self._special_in_quotes())
            else:
                raise Unsupported("a quote or a bracket in `${...}`")
        self.position += 1
        self.budget.ascend()
        return parts

    def _backticks(self, *, quoted: bool) -> Substitution:
        match = _backticks(self.text, self.position)
        if not match:
            raise Unsupported("an unclosed backtick")
        # Whether `\"` loses its backslash depends on the shell and on what surrounds the backticks.
        if (quoted and '\\"' in match[1]) or "\\\n" in match[1]:
            raise Unsupported("an escaped quote or line break inside backticks")
        self.position = match.end()
        return Substitution(self.separate(re.sub(r"\\([$`\\])", r"\1", match[1])), quoted)

    def _ansi(self) -> str:
        match = _ansi_string(self.text, self.position)
        if not match:
            raise Unsupported("a `$'...'` that other shells would end elsewhere")
        self.position = match.end()
        return re.sub(r"\\(x[0-9a-fA-F]{2}|[0-7]{1,3}|.)", _unescape, match[1])


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code in _ESCAPES:
        return _ESCAPES[code]
    if len(code) == 1 and code not in "01234567":
        raise Unsupported("an unusual escape in `$'...'`")
    number = int(code[1:], 16) if code[0] == "x" else int(code, 8)
    if number % 256 == 0 and match[0] != match.string:
        raise Unsupported("a NUL that cuts a word short")
    return values.ANY if number > 127 or values.find_mark(chr(number)) else chr(number)
