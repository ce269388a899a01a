"""Starting git with a time limit, and with nothing in its environment that leads it elsewhere."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.hub.git import pending
from bridge.model.errors import BridgeError, Conflict, StorageError
from bridge.model.places import is_within

TIMEOUT = 120.0

_KEPT_VARIABLES = (
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_LFS_", "GIT_SSH"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_"),
    "GIT_CONFIG_VALUE_",
)
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
# Before git 2.36, `core.fsmonitor=false` names a program. Empty is off in every version.
_SETTINGS = ("core.fsmonitor=", "core.hooksPath=/dev/null", "submodule.recurse=false")


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str]
    settings: tuple[str, ...] = _SETTINGS

    @classmethod
    def of_user(cls, cwd: Path, env: Mapping[str, str]) -> "Git":
        kept = {key: value for key, value in env.items() if key[:4] != "GIT_" or key.startswith(_KEPT_VARIABLES)}
        return cls(cwd, kept | _VARIABLES)

    def with_env(self, **variables: str | Path) -> "Git":
        return replace(self, env={**self.env, **{key: str(value) for key, value in variables.items()}})

    def with_settings(self, *settings: str) -> "Git":
        return replace(self, settings=(*self.settings, *settings))

    def attempt(self, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        argv = ["git", *(word for setting in self.settings for word in ("-c", setting)), *arguments]
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                argv,
                cwd=self.cwd,
                env=self.env,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
                pass_fds=pending.inherited(),
            )
        except OSError as error:
            raise BridgeError(f"Cannot run git ({error}). Install git 2.30 or later, outside the project.") from error
        with process:
            try:
                return subprocess.CompletedProcess(argv, *_finish(process, feed))
            except subprocess.TimeoutExpired:
                _end(process)
                raise BridgeError(
                    f"`git {arguments[0]}` did not finish within {TIMEOUT:g} seconds in {self.cwd}. "
                    "Check that `git status` works there, and add any large folders to .gitignore."
                ) from None

    def raw(self, *arguments: str, feed: bytes = b"") -> bytes:
        done = self.attempt(*arguments, feed=feed)
        if done.returncode:
            raise failure(arguments[0], done)
        return done.stdout

    def __call__(self, *arguments: str, feed: bytes = b"") -> str:
        return os.fsdecode(self.raw(*arguments, feed=feed)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """For a question to which failing is an answer."""
        done = self.attempt(*arguments)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def fields(self, *arguments: str) -> list[str]:
        return os.fsdecode(self.raw(*arguments)).split("\0")[:-1]


def _finish(process: subprocess.Popen[bytes], feed: bytes) -> tuple[int, bytes, bytes]:
    output, errors = process.communicate(feed, timeout=TIMEOUT)
    return process.returncode, output, errors


def _end(process: subprocess.Popen[bytes]) -> None:
    """With its filters. TERM comes first, on which git removes its locks."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(2)


def failure(command: str, done: subprocess.CompletedProcess[bytes]) -> BridgeError:
    said = done.stderr.decode(errors="replace").strip()[-1000:]
    return (Conflict if "cannot lock ref" in said else BridgeError)(f"`git {command}` failed: {said}")


def without_programs_in(env: Mapping[str, str], *folders: str | Path) -> dict[str, str]:
    """A project's `.venv/bin` is often on PATH, and an agent can put a `git` or a `git-lfs` there."""

    def is_trusted(entry: str) -> bool:
        names = (os.path.normpath(entry), os.path.realpath(entry))
        return os.path.isabs(entry) and not any(is_within(name, str(folder)) for name in names for folder in folders)

    return {**env, "PATH": os.pathsep.join(filter(is_trusted, env.get("PATH", "").split(os.pathsep))) or os.defpath}


def lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))


def nul_ended(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))


@contextlib.contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"{error}. Check the permissions and the free space, then try again.") from error
