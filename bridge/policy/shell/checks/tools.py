"""Single programs in which an operand can turn a query into a change."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.values import (
    ANY,
    HOME,
    INHERITED,
    SPLIT,
    START,
    find_mark,
    may_be_option,
    may_be_several,
    may_equal,
    may_start_with,
)


def check_date(call: Invocation) -> None:
    arguments = call.options()
    if not arguments.has("-j") and (arguments.spills or any(word[:1] != "+" for word in arguments.operands)):
        call.doubt("sets the clock when it is given a date")


def check_kill(call: Invocation) -> None:
    """Signal 0 only asks whether a process exists. It must come first, and no later word may name another."""
    if call.words[:1] != ["-0"] or any(map(may_be_option, call.words[1:])):
        call.operands(call.options())


def check_sysctl(call: Invocation) -> None:
    if any("=" in word or find_mark(word) for word in call.options().operands):
        call.doubt("changes the system")


def check_pager(call: Invocation) -> None:
    arguments = call.options()
    call.operands(arguments)
    if any(may_start_with(word, "+") and not re.fullmatch(r"\+[0-9]*[GgF]?", word) for word in arguments.operands):
        call.doubt("runs the commands after `+`")
    if call.name.startswith("bat") and any(may_equal(word, "cache") for word in arguments.operands[:1]):
        call.write(ANY)


def check_pdftotext(call: Invocation) -> None:
    operands = call.options().operands
    for source in operands[:1]:
        call.read(source)
        call.apply("url", source)
        if may_be_several(source):
            call.doubt("has an operand that could expand to an output")
        call.apply("output", operands[1] if operands[1:] else source.removesuffix(".pdf") + ".txt")


def check_yq(call: Invocation) -> None:
    operands = call.options().operands
    if operands[:1] in (["e"], ["eval"], ["ea"], ["eval-all"]):
        operands = operands[1:]
    # With one operand, it is a file if such a file exists.
    call.mention(operands[:1])
    if any(find_mark(word) or re.search("load|eval|system|split_?[dD]oc", word) for word in operands[:1]):
        call.doubt("has an expression that is not known to be read-only")
    for file in operands[1:]:
        call.read(file)


def check_rpm(call: Invocation) -> None:
    arguments = call.options()
    call.operands(arguments)
    if any("%" in word or "://" in word or find_mark(word) for word in arguments.operands):
        call.doubt("expands macros, which can run commands")
    if arguments.has("-i") and arguments.given[0][0].name != "-q":
        call.doubt("installs a package, unless `-q` comes first")


def check_shell_names(call: Invocation) -> None:
    """For a reader that pastes the name of a compressed file into a shell command."""
    arguments = call.options()
    call.operands(arguments)
    for word in arguments.operands:
        if not re.fullmatch(rf"[\w ./+@,={HOME}{START}{INHERITED}-]*", word.replace(SPLIT, "")):
            call.doubt("hands a file's name to a shell")


def check_xxd(call: Invocation) -> None:
    """xxd has no clusters, so `-l16` is `-l 16`."""
    call.words = [
        part
        for word in call.words
        for part in ((word[:2], word[2:]) if re.match(r"-[cglos][-+]?\d", word) else (word,))
    ]
    call.operands(call.options())


def check_formatter(call: Invocation) -> None:
    arguments = call.options()
    call.operands(arguments)
    if arguments.has("-w"):
        for path in arguments.operands or [""]:
            call.write(path, "rewrites files with `-w`", recursive=True)


def check_python(call: Invocation) -> None:
    """Even `-m json.tool` imports from the current folder first, so only the version is a read."""
    words = call.words
    if words in (["--version"], ["-V"], ["-VV"], ["--help"], ["-h"]):
        return
    call.doubt("runs code")
    call.mention(words)
    if words[:1] == ["-m"] and words[1:2] in (["pip"], ["uv"], ["pipx"], ["twine"]):
        call.shell.command(words[1:], call.state)


def check_node(call: Invocation) -> None:
    """`--check` only parses its one file. An option after the file would be the script's own."""
    words = call.words
    if words in (["-v"], ["--version"], ["-h"]):
        return
    if (
        len(words) == 2
        and words[0] in ("-c", "--check")
        and not may_be_option(words[1])
        and not may_be_several(words[1])
    ):
        call.read(words[1])
    else:
        call.doubt("runs code")
        call.mention(words)


def check_response_files(call: Invocation) -> None:
    call.operands(call.options())
    if any(may_start_with(word, "@") for word in call.words):
        call.doubt("takes further options from a file named with `@`")


def check_tree(call: Invocation) -> None:
    call.operands(call.options())
    # In `-Lo 2 out`, each letter takes the next word, so what looks like an attached value is more options.
    if any(re.match(r"-[^-LPIHT]*[LPIHT][0-9]*[^0-9]", word) for word in call.words):
        call.doubt("reads the letters after an option as further options")
