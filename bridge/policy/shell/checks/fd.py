"""fd, which runs the words after `-x` on each path that it finds, and those after `-X` on all at once."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.options import parse_arguments
from bridge.policy.shell.values import ANY, LOOSE, find_mark

_RUNNERS = {"-x": ANY, "--exec": ANY, "-X": ANY + LOOSE, "--exec-batch": ANY + LOOSE}
"""What each passes. It can be an option: `{/}` is a bare name, and older versions put no `./` in front of a path."""
_placeholder = re.compile(r"\{(?:/?\.?|//)\}")


def check_fd(call: Invocation) -> None:
    command: list[str] = []
    start = next((index for index, word in enumerate(call.words) if word in _RUNNERS), None)
    if start is not None and _is_runner(call, start):
        command = _command(call.words[start + 1 :], _RUNNERS[call.words[start]])
    if command:
        call.words = call.words[:start]
    arguments = call.options()
    if command or "run" in arguments.roles:
        # The command may open whatever is found, and its own words may have been taken for the pattern.
        arguments.roles.add("deep")
        for root in arguments.values("--search-path"):
            call.read(root, recursive=True)
        call.mention(call.words)
    call.operands(arguments)
    if command:
        call.shell.command(command, call.state)


def _is_runner(call: Invocation, index: int) -> bool:
    """Whether the word is an option in its own right, and not a value or an operand."""
    arguments = parse_arguments(call.program, call.words[: index + 1])
    return any(option.name in _RUNNERS and value is None for option, value in arguments.given)


def _command(words: list[str], found: str) -> list[str]:
    """Empty if it is not certain where the command ends or where the paths go. The table then refuses `-x`."""
    if words[-1:] == [";"]:
        words = words[:-1]
    # fd's own options go on after a `;`, and versions differ on whether doubled braces are an escape.
    if not words or any(word == ";" or find_mark(word) or "{{" in word or "}}" in word for word in words):
        return []
    filled = [_placeholder.sub(found, word) for word in words]
    return filled if filled != words else [*words, found]
