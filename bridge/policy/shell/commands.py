"""Finds the program that an argv names, and hands it to its check."""

from bridge.policy.shell.checks import CHECKS, LEADING_CHECKS
from bridge.policy.shell.invocation import Interpreter, Invocation
from bridge.policy.shell.options import parse_arguments
from bridge.policy.shell.programs import ANSWER_HELP, IGNORE_ENVIRONMENT, find_program
from bridge.policy.shell.programs.schema import NO_FILES, Program
from bridge.policy.shell.state import Outcome, State
from bridge.policy.shell.values import find_mark, quoted

_SYSTEM_FOLDERS = frozenset(("/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"))


def run_command(shell: Interpreter, argv: list[str], state: State) -> Outcome:
    findings = shell.findings
    findings.command(argv)
    folder, slash, name = argv[0].rpartition("/")
    program = None if find_mark(name) else find_program(name)
    if program is None or (slash and folder not in _SYSTEM_FOLDERS):
        findings.doubt(f"{quoted(argv[0])} is not known to be read-only")
        for word in argv if slash else argv[1:]:
            findings.mention(word, state)
    if program is None:
        return state, state
    if len(argv) == 2 and argv[1] in ("--help", "--version") and name in ANSWER_HELP:
        program, argv = NO_FILES, argv[:1]
    if name not in IGNORE_ENVIRONMENT:
        findings.configurable = name
    outcome = _judge(Invocation(shell, name, program, argv[1:], state))
    # A program named by its path is never the shell's builtin, so it cannot move the shell or set a variable.
    return (state, state) if outcome is None or slash else outcome


def _judge(call: Invocation) -> Outcome | None:
    while call.program.subcommands is not None:
        words = call.words
        subcommands = call.program.subcommands
        if words and words[0] and words[0] in subcommands:
            operands = words
        else:
            arguments = call.options()
            operands = arguments.operands
            if call.program.check:
                LEADING_CHECKS[call.program.check](call, arguments)
            if arguments.paths_from is not None and operands:
                call.doubt("has `--` where a subcommand belongs")
            if "query" in arguments.roles and not operands:
                return None
        name = operands[0] if operands else ""
        program = subcommands.get(name if name or not operands else "*") or subcommands.get("*")
        if name:
            call.name += " " + name
        if program is None:
            call.doubt("is not known to be read-only")
            call.mention(operands)
            return None
        call.program, call.words = program, operands[1:] if name in subcommands else operands
    if call.program.preview and _is_preview(call.program.preview, call.words):
        call.program = call.program.preview
    if call.program.check:
        return CHECKS[call.program.check](call)
    call.operands(call.options())
    return None


def _is_preview(preview: Program, words: list[str]) -> bool:
    arguments = parse_arguments(preview, words)
    return "query" in arguments.roles and not (arguments.unknown or arguments.unsure or arguments.spills)
