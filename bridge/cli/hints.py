"""Hints whose commands work when pasted."""

import os
import re
import shlex
import shutil
import sys

from bridge.cli.machine_choice import REMOTE_COMMANDS, SESSION_COMMANDS, chosen_machine

_HINT = re.compile(r"`bridge ([^`\n]+)`")
_ID = re.compile(r"(?<= )[0-9a-f]{12}(?:-[0-9]+)?(?= |$)")


def runnable(hint: str) -> str:
    """The hint, with each command in backticks naming this very program, and the machine that it is for."""
    if machine := chosen_machine():
        return _HINT.sub(lambda found: _for_machine(found[1], machine), hint)
    return hint.replace("`bridge ", f"`{own_name()} ")


def _for_machine(line: str, machine: str) -> str:
    first = re.split(r"[ |]", line)[0]
    if first == "machines" or f" {machine}:" in line:
        return f"`{own_name()} {line}`"
    if first in SESSION_COMMANDS and _ID.search(line):
        return f"`{own_name()} {_ID.sub(lambda id: f'{machine}:{id[0]}', line, count=1)}`"
    if first in REMOTE_COMMANDS or " ".join(line.split()[:2]) in REMOTE_COMMANDS:
        return f"`{own_name()} {line} --machine {machine}`"
    return f"`bridge {line}` on {machine}"


def own_name() -> str:
    """`bridge` if that is this program, and else its path: a checkout's is not on PATH, and iproute2 has a `bridge`."""
    program, on_path = os.path.abspath(sys.argv[0]), shutil.which("bridge")
    if on_path and os.path.realpath(on_path) == os.path.realpath(program):
        return "bridge"
    return shlex.quote(program)
