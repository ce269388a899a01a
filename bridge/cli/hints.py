"""Hints whose commands work when pasted."""

import os
import shlex
import shutil
import sys


def runnable(hint: str) -> str:
    """The hint, with each command in backticks naming this very program."""
    return hint.replace("`bridge ", f"`{own_name()} ")


def own_name() -> str:
    """`bridge` if that is this program, and else its path: a checkout's is not on PATH, and iproute2 has a `bridge`."""
    program, on_path = os.path.abspath(sys.argv[0]), shutil.which("bridge")
    if on_path and os.path.realpath(on_path) == os.path.realpath(program):
        return "bridge"
    return shlex.quote(program)
