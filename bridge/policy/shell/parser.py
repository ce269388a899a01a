"""The grammar of the subset: lists, pipelines and compound commands."""

import functools
import re

from bridge.policy.shell import syntax
from bridge.policy.shell.simple_commands import END, SimpleParser, match_redirect
from bridge.policy.shell.syntax import Chain, Node, Redirect, Simple, Unsupported, Word, WorkBudget
from bridge.policy.shell.values import find_mark

_keyword = re.compile(
    r"(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|in|function|select|coproc|\[\[|\]\]|[{}!]"
    rf"|time(?= +(?:[({{]|for |while ))){END}"
).match
_function = re.compile(r"[\w:.-]++[ \t]*+\([ \t]*+\)").match
_name = re.compile(rf"[A-Za-z_]\w*+{END}", re.ASCII).match
_case_end = re.compile(r";;&?|;&").match
_condition_operator = re.compile(r"&&|\|\||[()]").match
_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))
_NOTHING = Simple([], [], [])
_LONGEST_LINE = 1_000_000


def parse(text: str, budget: WorkBudget) -> Node:
    """Several walkers follow each line. They share one tree, which none may change, and each pays for its parsing."""
    tree, steps, budget.depth = parse_once(text, budget.depth)
    budget.spend(steps)
    if isinstance(tree, Unsupported):
        raise Unsupported(*tree.args)
    return tree


@functools.lru_cache(maxsize=16)
def parse_once(text: str, depth: int) -> tuple[Node | Unsupported, int, int]:
    """Returns the tree or the error, the steps that it took, and the depth at which it ended."""
    budget = WorkBudget()
    budget.depth, before = depth, budget.steps
    tree: Node | Unsupported
    try:
        tree = _parse(text, budget)
    except Unsupported as error:
        tree = error.with_traceback(None)
    return tree, before - budget.steps, budget.depth


def _parse(text: str, budget: WorkBudget) -> Node:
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


class Parser(SimpleParser):
    def separate(self, text: str) -> Node:
        return _parse(text, self.budget)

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
        while self._peek() and (match := match_redirect(self.text, self.position)):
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
