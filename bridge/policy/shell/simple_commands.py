"""Reads simple commands: their words, assignments, redirects and heredocs."""

import re

from bridge.policy.shell.scanner import Scanner
from bridge.policy.shell.syntax import Assignment, Node, Redirect, Simple, Unsupported, Word, WorkBudget

END = r"(?=[ \t\n;&|<>()]|\Z)"
_blanks = re.compile(r"(?>(?:[ \t]+|\\\n)*)(?:#[^\n]*)?").match
match_redirect = re.compile(r"([0-9]*+)(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|[<>](?!\())").match
_assignment = re.compile(r"([A-Za-z_]\w*+)(\+?)=", re.ASCII).match
_delimiter = re.compile(rf"""(?:([\w.!@%+-]++)|\\(\w++)|'([^'\n]++)'|"([^"\\$`\n]++)"){END}""").match
_plain_words = re.compile(r"(?>(?:[\w./:=,@%+^-]++(?: ++|\Z))+)", re.ASCII).match
_lone_dash = re.compile(f"-{END}").match


class SimpleParser(Scanner):
    def __init__(self, text: str, budget: WorkBudget) -> None:
        super().__init__(text, budget)
        self.heredocs: list[tuple[Redirect, str, bool]] = []
        self._substitutions = 0

    def unexpected(self) -> Unsupported:
        found = self.text[self.position : self.position + 12].split()
        return Unsupported(f"an unexpected `{found[0]}`" if found else "an unexpected end")

    def _peek(self) -> str:
        piece = self.text[self.position : self.position + 1]
        if piece in " \t\\#" and piece and (match := _blanks(self.text, self.position)):
            end = self.position = match.end()
            return self.text[end : end + 1]
        return piece

    def _peek_past_newlines(self) -> str:
        while (piece := self._peek()) == "\n":
            self.budget.spend()
            self.position += 1
            for heredoc in self.heredocs:
                self._read_heredoc(*heredoc)
            self.heredocs.clear()
        return piece

    def _required_word(self) -> Word:
        self._peek()
        word = self.word()
        if word is None:
            raise self.unexpected()
        return word

    def _simple(self) -> Node:
        text = self.text
        node = Simple([], [], [])
        assignments, words, redirects = node
        ended = False
        while (piece := self._peek()) and piece not in "\n;|)":
            if piece in "<>&0123456789" and (match := match_redirect(text, self.position)):
                redirects.append(self._redirect(match))
                ended = ended or match[2][0] == "&"
            elif piece == "&":
                break
            elif ended:
                raise Unsupported("words after `&>`, which dash runs as a command")
            elif not words and (match := _assignment(text, self.position)):
                assignments.append(self._assignment(match))
            elif match := _plain_words(text, self.position):
                self.position = match.end()
                run = match[0].split()
                self.budget.spend(len(run))
                words += run
            else:
                words.append(self._required_word())
                if piece == "{" and text.startswith(("<", ">"), self.position):
                    raise Unsupported("a redirect that assigns a variable")
        if not (words or assignments or redirects):
            raise self.unexpected()
        return node

    def _assignment(self, match: re.Match[str]) -> Assignment:
        self.position = match.end()
        if not self.text.startswith("(", self.position):
            return Assignment(match[1], [self.word() or ""], replaces=not match[2])
        self.position += 1
        items: list[Word] = []
        while (piece := self._peek_past_newlines()) != ")":
            if piece == "[":
                raise Unsupported("an array subscript")
            items.append(self._required_word())
        self.position += 1
        if self.text[self.position : self.position + 1] not in " \t\n;&|)":
            raise self.unexpected()
        return Assignment(match[1], items, replaces=False)

    def _redirect(self, match: re.Match[str]) -> Redirect:
        descriptor, operator = match.groups()
        if len(descriptor) > 1 or (descriptor and operator[0] == "&"):
            raise Unsupported("a number before a redirect that may be an argument")
        self.position = match.end()
        if operator not in ("<<", "<<-"):
            # bash ends the word after the dash of `>&-`, so what follows would be an argument.
            if operator[-1] == "&" and self._peek() == "-" and not _lone_dash(self.text, self.position):
                raise self.unexpected()
            return Redirect(descriptor, operator, self._required_word())
        self._peek()
        delimiter = _delimiter(self.text, self.position)
        if not delimiter:
            raise Unsupported("an unusual heredoc delimiter")
        self.budget.spend()
        self.position = delimiter.end()
        redirect = Redirect(descriptor, operator, "")
        self.heredocs.append((redirect, delimiter[delimiter.lastindex or 0], delimiter.lastindex == 1))
        return redirect

    def _read_heredoc(self, redirect: Redirect, delimiter: str, expands: bool) -> None:
        indent = "\t" if redirect.operator == "<<-" else ""
        start = end = self.position
        while True:
            stop = self.text.find("\n", end)
            line = (self.text[end:] if stop < 0 else self.text[end:stop]).lstrip(indent)
            if line == delimiter:
                break
            # Inside a substitution, bash also ends a heredoc at `EOF)`.
            if stop < 0 or (self._substitutions and line.startswith(delimiter)):
                raise Unsupported("an unclosed heredoc")
            end = stop + 1
        self.position = len(self.text) if stop < 0 else stop + 1
        body = redirect.target = self.text[start:end]
        if not expands:
            return
        if "\\\n" in body:
            joined = body.replace("\\\n", "")
            lines = map(str.strip, joined.split("\n"))
            if body.endswith("\\\n") or "$(" in joined or "`" in joined or delimiter in lines:
                raise Unsupported("a continued line in a heredoc")
        redirect.target = type(self)(body, self.budget).heredoc_body()
