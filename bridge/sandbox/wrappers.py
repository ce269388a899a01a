"""The programs that a host runs in place of a shell, and the copy of the launcher that they start."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from bridge.model.adapter import FOLDER_INSIDE

_PACKAGES = ("launcher", "control/supervisor")
_LONGEST_INTERPRETER = 120
# A shell starts in a tenth of Python's time. Opening a pipe for both directions first keeps it from waiting there.
_WRAPPER = """#!/bin/sh
if [ -p {answers} ] && command exec 5>&1 6<&0 3<>{answers} 4<{answers} 3<>{asked}; then
    echo $$ >&3
    if read -r _ <&4; then
        read -r status <&4 || exit 137
        exit "$status"
    fi
fi
{launcher} $$ "$@" 3>&- 4>&- 5>&- 6>&-
exit
"""


class Launcher:
    def __init__(self, folder: Path) -> None:
        """The workspace may be bridge's own checkout, or hold the environment that bridge runs in. Hence the copy."""
        here, code = Path(__file__).parent, folder / "code"
        for package in _PACKAGES:
            shutil.copytree(here / package, code / "bridge" / "sandbox" / package)
        self._python = os.path.realpath(sys.executable)
        self._import = f"import sys; sys.path.insert(0, {str(code)!a}); from bridge.sandbox.launcher import main"
        self.errand = (self._python, "-IS", "-c", f"{self._import}; main.errand()")
        """Takes `sockets`, `resident`, `layers` and its words, or `all-ids` and a command line."""

    def write(self, path: Path, order: Path, pipes: Sequence[Path]) -> None:
        """`pipes` lead to and from the launcher that stands by, if one does."""
        asked, answers = (shlex.quote(str(pipe)) for pipe in pipes)
        launcher = shlex.join([self._python, "-IS", "-c", f"{self._import}; main.launch()", str(order)])
        _write(path, _WRAPPER.format(asked=asked, answers=answers, launcher=launcher))


def write_python(path: Path, program: str) -> None:
    """With no shell in between, which would take time, and drop the variables whose names it cannot read."""
    python = os.path.realpath(sys.executable)
    if len(os.fsencode(python)) < _LONGEST_INTERPRETER and len(python.split()) == 1:
        _write(path, f"#!{python} -IS\n{program}")
    else:
        _write(path, f'#!/bin/sh\nexec {shlex.join([python, "-IS", "-c", program])} "$@"\n')


def write_plain(path: Path, argv: Sequence[str], shell: str) -> None:
    """For `argv SHELL -c COMMAND`. The host's own shell, or the user's, goes before `shell`."""
    default = 'case $SHELL in /*/bash | /*/zsh) ;; *) false ;; esac && [ -x "$SHELL" ] && set -- "$1" "$SHELL"'
    lines = ("#!/bin/sh", f'[ -n "$2" ] || {{ {default}; }} || set -- "$1" {shlex.quote(shell)}')
    enter = f'[ -z "${FOLDER_INSIDE}" ] || cd "${FOLDER_INSIDE}" || exit'
    _write(path, "\n".join([*lines, enter, f'exec {shlex.join(argv)} "$2" -c "$1"\n']))


def _write(path: Path, text: str) -> None:
    path.write_bytes(os.fsencode(text))
    path.chmod(0o700)
