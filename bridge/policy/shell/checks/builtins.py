"""Builtins that move the shell or set its variables."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.state import Outcome, State
from bridge.policy.shell.values import (
    ANY,
    HOME,
    LOOSE,
    find_glob,
    find_mark,
    is_name,
    is_numeric,
    may_be_option,
    quoted,
)

_SAFE_SETTINGS = frozenset(("errexit", "nounset", "pipefail", "xtrace", "verbose", "noclobber", "errtrace"))


def check_cd(call: Invocation) -> Outcome:
    state = call.state
    words = [word for word in call.words if word not in ("-L", "-P", "-e", "--")]
    if not words and call.name == "cd":
        folder = HOME
    elif len(words) == 1 and words[0][:1] not in ("-", "+"):
        folder = words[0]
    else:
        folder = ANY
    return (state.enter(folder, logical=True) if folder else state), state


def check_read(call: Invocation) -> Outcome:
    arguments = call.options()
    # zsh evaluates these as arithmetic, and takes the value of `-p` or `-n` for a name.
    if not all(re.fullmatch(r"[0-9.]+", value) for value in arguments.values("-t", "-u", "-n", "-N")):
        call.doubt("has a count that is not a number")
    state = call.state
    for prompt in arguments.values("-p"):
        if is_name(prompt):
            state = _set(call, state, prompt, ANY)
    for name in [*arguments.values("-a"), *arguments.operands] or ["REPLY", "MAPFILE"]:
        state = _set(call, state, name, ANY)
    return state, state


def check_declare(call: Invocation) -> Outcome:
    arguments = call.options()
    exported = call.name == "export" or arguments.has("-x")
    state = call.state
    for word in arguments.operands:
        name, equals, value = word.partition("=")
        if arguments.has("-p") and is_name(word):
            continue
        # `declare` evaluates the subscripts in a value such as `([$(...)]=1)` if the variable is an array.
        if LOOSE in word or value[:1] == "(" or (call.name != "export" and find_mark(value[:1])):
            call.doubt("has a value that the shell could split or evaluate")
        state = _set(call, state, name, value if equals and not find_glob(value) else ANY, exported=exported)
    # Only `export` works everywhere: `local` fails outside a function, and dash has no `declare`.
    if call.name != "export" or arguments.given:
        state = call.state.join(state)
    return state, call.state.join(state)


def check_unset(call: Invocation) -> Outcome:
    state = call.state
    for name in call.options().operands:
        state = _set(call, state, name, ANY)
    return state, state


def _set(call: Invocation, state: State, name: str, value: str, *, exported: bool = False) -> State:
    if not is_name(name):
        call.doubt(f"evaluates the name {quoted(name)}, which can run a command")
        return state._replace(variables={})
    call.findings.assignment(name, value, state, exported=exported)
    return state.assign(name, value)


def check_set(call: Invocation) -> Outcome:
    rest = call.words[::-1]
    word = ""
    while rest and (word := rest.pop()) != "--":
        if not re.fullmatch("[-+][euxvCE]*o?", word) or (word[-1] == "o" and rest and rest.pop() not in _SAFE_SETTINGS):
            call.doubt("changes how the shell runs commands")
            break
    call.findings.text(" ".join(rest), call.state)
    state = _without_arguments(call.state) if rest or word == "--" else call.state
    return state, state


def check_jump(call: Invocation) -> Outcome:
    # zsh evaluates the count as arithmetic, and bash's `wait -p` assigns.
    if not all(is_numeric(word) for word in call.words):
        call.doubt("has an argument that is not a number")
    state = call.state
    if call.name == "shift":
        state = _without_arguments(state)
    elif call.name == "exit" and len(call.words) <= 1:
        state = state._replace(exited=True)
    return state, state


def _without_arguments(state: State) -> State:
    named = {name: value for name, value in state.variables.items() if not name.isdigit()}
    return state._replace(variables={**named, "@": ANY})


def check_alias(call: Invocation) -> None:
    if any("=" in word or find_mark(word) for word in call.options().operands):
        call.doubt("can make a name stand for any command")


def check_printf(call: Invocation) -> Outcome | None:
    ended = call.words[:1] == ["--"]
    words = call.words[ended:]
    for word in words:
        call.findings.text(word, call.state)
    if not words or (len(words) == 1 and LOOSE not in words[0] and not find_glob(words[0])):
        return None
    template = words[0].replace("%%", "")
    conversions = set(re.findall(r"%[-+ #0-9.']{0,20}(.)", template))
    if find_mark(template) or (may_be_option(template) and not ended and template[:2] != "--") or "n" in conversions:
        call.doubt("can assign a variable with these arguments")
        state = call.state._replace(variables={})
        return state, state
    # zsh evaluates the argument of a numeric conversion as arithmetic.
    if conversions - set("sbqc") and not (conversions <= set("sbqcdiuoxXeEfgG") and _numbers_fit(template, words[1:])):
        call.doubt("evaluates its arguments as arithmetic in some shells")
    return None


def _numbers_fit(template: str, arguments: list[str]) -> bool:
    conversions = re.findall(r"%[-+ #0-9.']{0,20}(.)", template)
    return not any(LOOSE in word or find_glob(word) for word in arguments) and all(
        conversions[index % len(conversions)] in "sbqc" or re.fullmatch("[-+]?[0-9.\x0e]*|0x[0-9a-fA-F]+|'.'?", word)
        for index, word in enumerate(arguments)
    )
