"""Putting the adapter's small programs where a server can run them."""

import os
import shlex
import sys
from importlib import resources
from pathlib import Path


def install(name: str, path: Path) -> None:
    path.write_bytes((resources.files("bridge_adapters.opencode") / name).read_bytes())
    path.chmod(0o700)


def install_copier(path: Path, takes_arguments: bool) -> None:
    install("copier.py", script := path.with_suffix(".py"))
    line = shlex.join([os.path.realpath(sys.executable), "-I", "-S", str(script)])
    arguments = ' "$@"' if takes_arguments else ""
    path.write_bytes(os.fsencode(f"#!/bin/sh\nexec {line}{arguments}\n"))
    path.chmod(0o700)
