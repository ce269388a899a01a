"""The installations behind PATH, which a confined command needs to see in order to run their programs."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence

from bridge.hub.machine.known_places import TOOLCHAIN_VARIABLES
from bridge.model.places import is_within

_DISTRIBUTION = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")


def toolchains(env: Mapping[str, str], workspace: str, private: Sequence[str]) -> list[str]:
    """None of them takes in a private folder. Links in the workspace are not followed, as an agent can make those."""
    folders = [os.path.normpath(each) for each in env.get("PATH", "").split(os.pathsep) if os.path.isabs(each)]
    found = [path for folder in folders if not is_within(folder, workspace) for path in _behind(folder)]
    found += filter(os.path.isabs, (env.get(name, "") for name in TOOLCHAIN_VARIABLES))
    return [each for each in found if not any(is_within(path, os.path.realpath(each)) for path in private)]


@functools.cache
def _behind(folder: str) -> tuple[str, ...]:
    found = [folder, *_installation(folder)]
    with contextlib.suppress(OSError):
        for entry in [] if folder in _DISTRIBUTION else list(os.scandir(folder)):
            if entry.is_symlink() and os.path.isfile(program := os.path.realpath(entry)):
                found += [*_installation(os.path.dirname(program))] or [program]
    return tuple(dict.fromkeys(found))


def _installation(folder: str) -> Iterator[str]:
    parent, name = os.path.split(folder)
    before, modules, _ = folder.partition("/node_modules/")
    if modules:
        yield f"{before}/node_modules"
    elif name == "shims" or (name == "bin" and any(os.path.isdir(f"{parent}/{lib}") for lib in ("lib", "libexec"))):
        yield parent
    elif folder.endswith("/.cargo/bin"):
        yield f"{os.path.dirname(parent)}/.rustup"
