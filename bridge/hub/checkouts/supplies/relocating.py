"""Making links, scripts and editable installs that name the project name the worktree instead."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from bridge.model.places import is_within

_NAMES_ITS_PLACE = re.compile(
    r"/(?:\.?bin/[^/]+|site-packages/[^/]+|direct_url\.json|pyvenv\.cfg|\.project|kernel\.json"
    r"|node_modules/\.(?:modules\.yaml|pnpm-workspace-state[^/]*))$"
)
_PYTHON_SHEBANG = re.compile(rb"#!(/[^\n]*/(?:python|pypy)[\d.tw]*)((?: -\w+)*)\r?\n")
_MAX_SHEBANG_BYTES = 127


def may_name_its_place(path: str) -> bool:
    return _NAMES_ITS_PLACE.search(path) is not None


class Relocation:
    def __init__(self, moves: Mapping[str, str]) -> None:
        """From old folders to new ones. Of two that hold a path, the inner one counts."""
        self._moves = dict(sorted(moves.items(), key=lambda move: -len(move[0])))
        self._texts = {Path(old).as_uri().encode(): Path(new).as_uri().encode() for old, new in self._moves.items()}
        self._texts |= {os.fsencode(old): os.fsencode(new) for old, new in self._moves.items()}
        names = b"|".join(map(re.escape, self._texts))
        # `/work/app` is no part of `/work/app-old`, nor of `/mnt/work/app`.
        self._named = re.compile(rb"(?<![\w./-])(?:%s)(?![\w.+@~\x80-\xff-]| \w[^\s\"':]*/)" % names)

    def path(self, path: str) -> str | None:
        """None for one that has not moved."""
        return next((new + path[len(old) :] for old, new in self._moves.items() if is_within(path, old)), None)

    def link(self, place: str, target: str) -> str:
        """The target for the copy of the link at `place`."""
        named = os.path.normpath(os.path.join(os.path.dirname(place), target))
        if (moved := self.path(named) or self.path(os.path.realpath(named))) is None:
            return named
        return os.path.relpath(moved, os.path.dirname(self.path(place) or place))

    def text(self, content: bytes) -> bytes | None:
        """None for a file that stays as it is."""
        if b"\0" in content or (moved := self._named.sub(lambda found: self._texts[found[0]], content)) == content:
            return None
        line = _PYTHON_SHEBANG.match(moved)
        if line and (line.end() > _MAX_SHEBANG_BYTES or b" " in line[1]):
            # The kernel takes no such line. This is pip's form, which both sh and Python can read.
            program = os.fsencode(shlex.quote(os.fsdecode(line[1])))
            return b"#!/bin/sh\n'''exec' %s%s \"$0\" \"$@\"\n' '''\n%s" % (program, line[2], moved[line.end() :])
        # Older `activate` scripts leave a path without spaces unquoted.
        return re.sub(
            rb"(?m)^(\s*(?:export |setenv |set -gx )?VIRTUAL_ENV[= ])(/[^\n\"']* [^\n\"']*)$", rb'\1"\2"', moved
        )
