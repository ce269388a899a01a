"""The few command substitutions whose output has a known shape."""

import re

from bridge.policy.shell.state import State
from bridge.policy.shell.syntax import Node, Pipeline, Simple, Word
from bridge.policy.shell.values import ANY, LOOSE, NUMBER, TILDE, TOKEN, TOP

_REVISION = r"(?: [\w@][\w./~^@-]*+)"
_prints_number = re.compile(r"wc -[lcwm]|nproc|id -[ug]|date \+%[sYmdHMSj]").fullmatch
_prints_token = re.compile(
    rf"git merge-base{_REVISION}+|git rev-parse(?: --short| --verify)*{_REVISION}"
    r"|go env GO(?:PATH|ROOT|MODCACHE|CACHE|OS|ARCH)|whoami|id -un|uname(?: -[rms])?|hostname"
    r"|date(?: -u)? \+(?:%[YmdHMSFTs][-_:T]?)+",
    re.ASCII,
).fullmatch


def output_of(body: Node, state: State) -> str:
    last = body.parts[-1] if isinstance(body, Pipeline) else body
    if not isinstance(last, Simple) or last.assignments:
        return ANY
    for redirect in last.redirects:
        if redirect.operator != "<" and redirect.target != "/dev/null":
            return ANY
    command = " ".join(map(_literal, last.words))
    if command == "pwd" and not last.redirects:
        return state.value("PWD")
    if command == "git rev-parse --show-toplevel":
        return TOP
    if _prints_number(command):
        return NUMBER
    return TOKEN if _prints_token(command) else ANY


def _literal(word: Word) -> str:
    text = "".join(part if isinstance(part, str) else LOOSE for part in word)
    return LOOSE if " " in text else text[:1] + text[1:].replace(TILDE, "~")
