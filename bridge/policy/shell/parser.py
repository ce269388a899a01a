"""The grammar of the subset: lists, pipelines, compound commands, redirects and heredocs."""

import re

from bridge.policy.shell import syntax
from bridge.policy.shell.scanner import Scanner
from bridge.policy.shell.syntax import Assignment, Budget, Chain, Node, Redirect, Simple, Unsupported, Word
from bridge.policy.shell.values import find_mark

_END = r"(?=[ \t\n;&|<>()]|\Z)"
_blanks = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?").match
_keyword = re.compile(
    r"(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|in|function|select|coproc|\[\[|\]\]|[{}!]"
    rf"|time(?= +(?:[({{]|for |while ))){_END}"
).match
_redirect = re.compile(r"([0-9]*+)(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|[<>](?!\())").match
_assignment = re.compile(r"([A-Za-z_]\w*+)(\+?)=", re.ASCII).match
_function = re.compile(r"[\w:.-]++[ \t]*+\([ \t]*+\)").match
_name = re.compile(rf"[A-Za-z_]\w*+{_END}", re.ASCII).match
_delimiter = re.compile(rf"""(?:([\w.!@%+-]++)|\\(\w++)|'([^'\n]++)'|"([^"\\$`\n]++)"){_END}""").match
_plain_words = re.compile(r"(?:[\w./:=,@%+^-]++(?: ++|\Z))++", re.ASCII).match
_lone_dash = re.compile(f"-{_END}").match
_case_end = re.compile(r";;&?|;&").match
_condition_operator = re.compile(r"&&|\|\||[()]").match
_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))
_NOTHING = Simple([], [], [])
_LONGEST_LINE = 1_000_000


def parse(text: str, budget: Budget) -> Node:
    if len(text) > _LONGEST_LINE:
        raise Unsupported("too much text")
    if find_mark(text):
        raise Unsupported("a control character")
    budget.spend(len(text) // 200)
    parser = Parser(text, budget)
    tree = parser.commands()
    if parser.position < len(text):
        raise parser.unexpected()
    if parser.heredocs:
        raise Unsupported("an unclosed heredoc")
    return tree


class Parser(Scanner):
    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        self.heredocs: list[tuple[Redirect, str, bool]] = []
        self._substitutions = 0

    def separate(self, text: str) -> Node:
        return parse(text, self.budget)

    def parenthesised(self) -> Node:
        outer, self.heredocs = self.heredocs, []
        start = self.position
        self._substitutions += 1
        body = self._until_parenthesis()
        self._substitutions -= 1
        if self.heredocs or (outer and "\n" in self.text[start : self.position]):
            raise Unsupported("a heredoc that crosses a substitution")
        self.heredocs = outer
        return body

    def unexpected(self) -> Unsupported:
        found = self.text[self.position : self.position + 12].split()
        return Unsupported(f"an unexpected `{found[0]}`" if found else "an unexpected end")

    def commands(self) -> Node:
        self.budget.descend()
        nodes: list[Node] = []
        while (piece := self._peek_past_newlines()) and piece not in ");":
            if (match := _keyword(self.text, self.position)) and match[0] in _CLOSERS:
                break
            nodes.append(self._chain())
            piece = self._peek()
            if piece == "&":
                if self.text.startswith("&\\\n", self.position):
                    raise Unsupported("a line break inside an operator")
                nodes[-1] = syntax.Subshell(nodes[-1])
                self.position += 1
            elif piece == ";" and not _case_end(self.text, self.position):
                self.position += 1
            elif piece != "\n":
                break
        self.budget.ascend()
        if len(nodes) > 1:
            return Chain(nodes[0], [(";", node) for node in nodes[1:]])
        return nodes[0] if nodes else _NOTHING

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

    def _accept(self, keyword: str) -> bool:
        self._peek_past_newlines()
        match = _keyword(self.text, self.position)
        if match and match[0] == keyword:
            self.position = match.end()
            return True
        return False

    def _expect(self, keyword: str) -> None:
        if not self._accept(keyword):
            raise self.unexpected()

    def _until(self, keyword: str) -> Node:
        body = self.commands()
        self._expect(keyword)
        return body

    def _until_parenthesis(self) -> Node:
        if self.text.startswith("\\\n", self.position):
            raise Unsupported("a line break inside an operator")
        body = self.commands()
        if self._peek() != ")":
            raise self.unexpected()
        self.position += 1
        return body

    def _required_word(self) -> Word:
        self._peek()
        word = self.word()
        if word is None:
            raise self.unexpected()
        return word

    def _chain(self) -> Node:
        first = self._pipeline()
        rest: list[tuple[str, Node]] = []
        while (operator := self.text[self.position : self.position + 2]) in ("&&", "||"):
            self.position += 2
            self._peek_past_newlines()
            rest.append((operator, self._pipeline()))
        return Chain(first, rest) if rest else first

    def _pipeline(self) -> Node:
        negated = self.text.startswith("! ", self.position) and self._accept("!")
        parts = [self._command()]
        while self._peek() == "|" and not self.text.startswith("||", self.position):
            self.position += 2 if self.text.startswith("|&", self.position) else 1
            self._peek_past_newlines()
            parts.append(self._command())
        node = syntax.Pipeline(parts) if len(parts) > 1 else parts[0]
        return syntax.Negation(node) if negated else node

    def _command(self) -> Node:
        piece = self._peek()
        match = _keyword(self.text, self.position) or _function(self.text, self.position)
        if not match and piece != "(":
            return self._simple()
        self.budget.spend()
        self.budget.descend()
        self.position = match.end() if match else self.position + 1
        node = self._compound(match[0] if match else "(")
        self.budget.ascend()
        redirects: list[Redirect] = []
        while self._peek() and (match := _redirect(self.text, self.position)):
            redirects.append(self._redirect(match))
        return syntax.Redirected(node, redirects) if redirects else node

    def _compound(self, opener: str) -> Node:
        if opener == "(" and self.text.startswith("(", self.position):
            self.position += 1
            return syntax.Unvouched(
                "`((...))` runs as a command in some shells", syntax.Branches([[self.arithmetic()]], [])
            )
        if opener == "(":
            return syntax.Subshell(self._until_parenthesis())
        if opener == "{":
            return self._until("}")
        if opener == "time":
            return syntax.Branches([], [self._command()])
        if opener == "if":
            return self._if()
        if opener in ("while", "until"):
            return syntax.Loop(Chain(self._until("do"), [(";", self._until("done"))]))
        if opener == "for":
            return self._for()
        if opener == "case":
            return self._case()
        if opener == "[[":
            return self._condition()
        if opener == "function":
            self._peek()
            if match := _function(self.text, self.position) or _name(self.text, self.position):
                self.position = match.end()
        elif not opener.endswith(")"):
            raise Unsupported(f"an unexpected `{opener}`")
        self._peek_past_newlines()
        return syntax.Unvouched("a function can stand in for any program", self._command())

    def _if(self) -> Node:
        parts: list[Node] = []
        while not parts or self._accept("elif"):
            parts.append(Chain(self._until("then"), [("&&", self.commands())]))
        if self._accept("else"):
            parts.append(self.commands())
        self._expect("fi")
        return syntax.Branches([], parts)

    def _for(self) -> Node:
        self._peek()
        if self.text.startswith("((", self.position):
            self.position += 2
            header = self.arithmetic()
            # The leading `;` keeps later rounds from counting on the first clause, which runs only once.
            again = syntax.Branches([[syntax.Arithmetic([";", *header.expression])]], [])
            loop = syntax.Loop(Chain(self._loop_body(), [(";", again)]))
            return Chain(syntax.Branches([[header]], []), [(";", loop)])
        match = _name(self.text, self.position)
        if not match:
            raise self.unexpected()
        self.position = match.end()
        items: list[Word] = [[syntax.Parameter("@", quoted=True, several=True)]]
        if self._accept("in"):
            items = []
            while self._peek() not in (";", "\n"):
                items.append(self._required_word())
        return syntax.Loop(self._loop_body(), match[0], items)

    def _loop_body(self) -> Node:
        if self._peek() == ";":
            self.position += 1
        self._expect("do")
        return self._until("done")

    def _case(self) -> Node:
        words = [self._required_word()]
        parts: list[Node] = []
        self._expect("in")
        while not self._accept("esac"):
            if self._peek() == "(":
                self.position += 1
            words.append(self._required_word())
            while self._peek() == "|":
                self.position += 1
                words.append(self._required_word())
            if self._peek() != ")":
                raise self.unexpected()
            self.position += 1
            parts.append(self.commands())
            if match := _case_end(self.text, self.position):
                self.position = match.end()
        return syntax.Branches(words, parts)

    def _condition(self) -> Node:
        words: list[Word] = []
        depth = 0
        while self._peek() != "]" or not self._accept("]]"):
            if match := _condition_operator(self.text, self.position):
                self.budget.spend()
                self.position = match.end()
                words.append(match[0])
                depth += (match[0] == "(") - (match[0] == ")")
            else:
                words.append(self._required_word())
        # In a pattern, bash reads on past `]]` to close a parenthesis.
        if depth:
            raise Unsupported("unbalanced parentheses in `[[`")
        return syntax.Condition(words)

    def _simple(self) -> Node:
        text = self.text
        node = Simple([], [], [])
        assignments, words, redirects = node
        ended = False
        while (piece := self._peek()) and piece not in "\n;|)":
            if piece in "<>&0123456789" and (match := _redirect(text, self.position)):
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
        redirect.target = Parser(body, self.budget).heredoc_body()
