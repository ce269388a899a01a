"""Programs that run another command, which is then judged in its own right."""

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.options import Arguments
from bridge.policy.shell.state import Outcome, State
from bridge.policy.shell.values import ANY, FOUND, HOME, LOOSE, START, find_mark, is_name, may_be_several, shown


def _options(call: Invocation) -> Arguments:
    arguments = call.options()
    if arguments.spills:
        call.doubt("has an option's value that could expand to a command")
    return arguments


def check_wrapper(call: Invocation) -> None:
    operands = _options(call).operands
    for role in call.program.does.split():
        call.apply(role, None)
    own = len(call.program.operands.split())
    if any(map(may_be_several, operands[:own])):
        call.doubt("has an argument that could expand to a command")
    if operands[own:]:
        call.shell.command(operands[own:], call.state)


def check_same_shell(call: Invocation) -> Outcome | None:
    """`command`, `builtin` and `time` may run a builtin in the shell itself, depending on the shell."""
    arguments = _options(call)
    if "query" in arguments.roles or not arguments.operands:
        return None
    succeeded, failed = call.shell.command(arguments.operands, call.state)
    return call.state.join(succeeded), call.state.join(failed)


def check_env(call: Invocation) -> None:
    arguments = _options(call)
    operands = arguments.operands
    start = 1 if operands[:1] == ["-"] else 0
    for word in operands[start:]:
        name, equals, value = word.partition("=")
        if not equals:
            break
        start += 1
        if not is_name(name) or may_be_several(word):
            call.doubt("sets a variable that is not plainly named")
        call.findings.assignment(name, value, call.state, exported=True)
        call.state = call.state.assign(name, ANY)
    clears = arguments.has("-i", "-u") or operands[:1] == ["-"]
    if clears and any(word.rpartition("/")[2] in ("bash", "sh", "dash", "zsh", "watch") for word in operands):
        call.doubt("may start a shell without `PATH`, which then finds programs in the current folder")
    if operands[start:]:
        call.shell.command(operands[start:], call.state)


def check_xargs(call: Invocation) -> None:
    arguments = _options(call)
    listed, call.state = call.state.listed, call.state._replace(listed=())
    # Only NULs keep a name whole. After a blank or a newline in it, the rest could be an option.
    if listed and arguments.has("-0") and not arguments.has("-a", "-d") and not _mixes_modes(arguments):
        for path in listed:
            _run_on_input(call, arguments, path, [path, *listed])
        if not arguments.has("-r", "-I", "-i") and arguments.operands:
            # With no input, the command still runs once.
            call.shell.command(arguments.operands, call.state)
    else:
        _run_on_input(call, arguments, ANY, [ANY + LOOSE])


def _mixes_modes(arguments: Arguments) -> bool:
    return arguments.has("-I", "-i") and arguments.has("-L", "-l", "-n")


def _run_on_input(call: Invocation, arguments: Arguments, item: str, batch: list[str]) -> None:
    argv = arguments.operands or ["echo"]
    placeholders = [value or "{}" for option, value in arguments.given if option.name in ("-I", "-i")]
    for placeholder in placeholders:
        if find_mark(placeholder):
            call.doubt("has a placeholder that is not known")
        call.findings.budget.spend(len(argv))
        argv = [_filled(word, placeholder, item) for word in argv]
    # A later `-L` or `-n` cancels the placeholder, and the input is appended after all.
    if not placeholders or arguments.has("-L", "-l", "-n"):
        argv = [*argv, *batch]
    call.shell.command(argv, call.state)


def _filled(word: str, placeholder: str, item: str) -> str:
    if not find_mark(word):
        return word.replace(placeholder, item)
    word = word.replace(placeholder, ANY)
    if mark := find_mark(word):
        # The placeholder may also turn up in the part that is not known, and so at the very start.
        known = "/" if word[0] in (HOME, START) else word[: mark.start()]
        if placeholder.startswith(known) and word[0] != ANY:
            return ANY + word
    return word


def check_shell(call: Invocation) -> None:
    arguments = _options(call)
    operands = arguments.operands
    if not set(arguments.values("-o")) <= {"pipefail", "errexit", "nounset", "xtrace"}:
        call.doubt("changes how the shell runs commands")
    if "query" in arguments.roles and not operands:
        return
    if arguments.has("-n") and call.name != "zsh" and not arguments.has("-c") and operands and operands[0][:1] != "+":
        call.read(operands[0])
        return
    if not arguments.has("-c") or not operands or operands[0][:1] in ("+", "-"):
        call.doubt("runs a script")
        call.mention(operands)
        return
    variables: dict[str, str] = {}
    for index, word in enumerate(operands[1:11]):
        if may_be_several(word):
            break
        variables[str(index)] = word
    call.findings.text(" ".join(operands[1:]), call.state)
    _script(call, operands[0], call.state.in_child(variables))


def check_watch(call: Invocation) -> None:
    arguments = _options(call)
    if arguments.has("-x") and arguments.operands:
        call.shell.command(arguments.operands, call.state)
    else:
        _script(call, " ".join(arguments.operands), call.state.in_child({}))


def check_eval(call: Invocation) -> Outcome:
    call.doubt("runs text as a command")
    succeeded, failed = _script(call, " ".join(call.words), call.state)
    state = call.state.join(succeeded).join(failed)._replace(variables={})
    return state, state


def _script(call: Invocation, text: str, state: State) -> Outcome:
    if not find_mark(text):
        return call.shell.script(text, state)
    call.doubt("runs a command that is built at run time")
    # What is known of it still shows effects and paths.
    return call.shell.script(shown(text.replace(FOUND, ANY).replace(ANY, "${_}")), state)
