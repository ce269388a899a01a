"""awk, whose programs can run commands (`system`, pipes) and write files (`print >`)."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.values import ANY, NO_DASH, find_mark

_find_risk = re.compile(r"system|getline|ARGV|SYMTAB|extension|[|>@]|\\\n").search
_token = re.compile(
    r"""[ \t]+|\#[^\n]*|(?<!\w)\\\n|("(?>(?:[^"\\\n]|\\.)*)"|[A-Za-z_]\w*|[0-9.]+|\|\||&&|\+\+|--|>>|[^"\\])""",
    re.ASCII,
).match
# A slash inside brackets ends the pattern in some awks and not in others, so it does not match here.
_pattern = re.compile(r"(?>(?:[^/\\\[\n]|\\.|\[\^?+\]?+(?>(?:\[:[a-z]+:\]|\\[^\]\n]|[^\]/\\\n])*)\])*)/").match
_BEFORE_PATTERN = frozenset(("print", "printf", "return", "do", "else", "in", "exit"))
_AMBIGUOUS_BEFORE_SLASH = frozenset(("++", "--", "length", "getline", "case", "$", "header", "pattern"))
_ends_statement = re.compile(r'[\w.")\]]|//|\+\+|--').match


def check_awk(call: Invocation) -> None:
    if call.words in (["-W", "version"], ["-Wversion"], ["-Wv"]):
        return
    arguments = call.options()
    files = arguments.operands
    if arguments.spills:
        call.doubt("has an option's value that could expand to a program")
    if "script" not in arguments.roles and files:
        program, files = files[0], files[1:]
        if find_mark(program) or (_find_risk(program) and not _follow(call, program)):
            call.doubt("has a program that is not known to be read-only")
            call.findings.text(program, call.state)
    for value in arguments.values("-v"):
        call.findings.text(value, call.state)
    for file in files:
        if not re.match(r"[A-Za-z_]\w*=", file):
            _read(call, file)


def _read(call: Invocation, file: str) -> None:
    if file.lstrip(NO_DASH + ANY).startswith("/inet"):
        call.apply("net", None)
    call.read(file)


def _follow(call: Invocation, program: str) -> bool:
    tokens = _tokens(call, program)
    if tokens is None:
        return False
    depth = 0
    printing_at: int | None = None
    getting = False
    for index, token in enumerate(tokens):
        if token in ("|", "@", "ARGV", "SYMTAB", "extension") or token.endswith("system"):
            return False
        if token in ("(", "["):
            depth += 1
        elif token in (")", "]"):
            depth -= 1
        elif token in ("print", "printf"):
            printing_at = depth
        elif token == "getline":
            getting = True
        elif token in (";", "}") or (token == "\n" and depth == 0 and _ends_statement(tokens[index - 1])):
            printing_at, getting = None, False
        elif token in (">", ">>") and printing_at is not None and depth <= printing_at:
            file = _file_after(tokens, index)
            if file == ANY or file.startswith("/inet"):
                call.doubt("prints to a name that could be anything, even a network connection")
            call.findings.output(file, call.state, "the `awk` program writes a file with `>`")
        elif token == "<" and getting:
            file = _file_after(tokens, index)
            _read(call, file)
            if file == ANY:
                return False
    return True


def _file_after(tokens: list[str], index: int) -> str:
    name, following = [*tokens[index + 1 : index + 3], ";", ";"][:2]
    is_literal = name[0] == '"' and "\\" not in name and following in (";", "}", ")", "\n")
    return name[1:-1] if is_literal else ANY


def _tokens(call: Invocation, program: str) -> list[str] | None:
    """None if awks could disagree on where a pattern or a string ends."""
    tokens: list[str] = []
    headers: list[bool] = []
    previous = ";"
    position = 0
    while position < len(program):
        call.findings.budget.spend()
        match = _token(program, position)
        if not match:
            return None
        position, token = match.end(), match[1]
        if token is None:
            continue
        kind = token
        if token[0].isalpha() and previous[0] in "0123456789." and program[match.start() - 1] not in " \t":
            return None  # `1e3print` and `0xfprint` are cut differently by different awks.
        if token == "(":
            headers.append(previous in ("if", "while", "for"))
        elif token == ")" and headers and headers.pop():
            kind = "header"
        elif token == "/":
            if previous in _AMBIGUOUS_BEFORE_SLASH:
                return None
            if previous in _BEFORE_PATTERN or not (previous[0].isalnum() or previous[0] in '_.")]'):
                if not (match := _pattern(program, position)):
                    return None
                position, token, kind = match.end(), "//", "pattern"
            elif program.startswith("=", position):
                return None
        tokens.append(token)
        previous = kind
    return tokens
