"""Sending what is typed at the prompt, with the files that were attached to it."""

import os
import re
import shlex
from pathlib import Path

from bridge.cli.attachments import attached
from bridge.cli.client import Client, Json
from bridge.cli.terminal import Terminal
from bridge.model.errors import InvalidInput
from bridge.model.slash import BUILTIN_NAMES

_TAKES_FILES = re.compile(r"\s*/(?:(?:plan|new)\s+\S|(?:review|init)(?!\S))", re.IGNORECASE)
"""The built-in commands that end in a message for the agent."""
_SETS_MODE = re.compile(r"\s*/(?:plan|build|mode\s+\S+)(?!\S)", re.IGNORECASE)
"""An event tells of the new mode, so the note would say it twice."""


def is_builtin(typed: str) -> bool:
    return typed.lstrip().startswith("/") and typed.split()[0][1:].lower() in BUILTIN_NAMES


def may_suggest(client: Client, text: str) -> bool:
    """Whether a hub's text may be put at the prompt. Another machine must not propose which files to send it."""
    return not (client.machine and text.lstrip().lower().startswith("/attach"))


class Composer:
    def __init__(self, client: Client, session: Json, terminal: Terminal, files: list[Path]) -> None:
        """`files` outlasts a switch to another session."""
        self._client = client
        self._session = session
        self._terminal = terminal
        self.files = files

    def attach(self, typed: str) -> None:
        paths = list(dict.fromkeys([*self.files, *self._paths_in(typed)]))
        if odd := next((path for path in paths if os.path.exists(path) and not os.path.isfile(path)), None):
            raise InvalidInput(f"{odd} is not a regular file. `@FOLDER/` in a message brings in a folder's listing.")
        attached((), paths)  # A bad one is refused before the message is typed.
        self.files[:] = paths
        names = ", ".join(str(path) if self._client.machine else path.name for path in paths)
        self._terminal.line(f"Your next message takes {names}." if names else "Type `/attach PATH...`.", dim=True)

    def _paths_in(self, typed: str) -> list[Path]:
        """A terminal pastes a dropped file's path with quotes, with backslashes, or as it is."""

        def located(word: str) -> Path:
            # Another machine must not choose the folder from which this one's files are read.
            return Path(os.getcwd() if self._client.machine else self._session["cwd"], os.path.expanduser(word))

        if os.path.isfile(located(typed)):
            return [located(typed)]
        try:
            return list(map(located, shlex.split(typed)))
        except ValueError:
            raise InvalidInput("A quote is not closed. Type `/attach PATH...`.") from None

    def detach(self) -> None:
        self.files.clear()
        self._terminal.line("No file is attached.", dim=True)

    async def send(self, typed: str, steer: bool = False) -> str | None:
        """Returns the session in which to go on, if a command began one."""
        files = self.files if not is_builtin(typed) or _TAKES_FILES.match(typed) else []
        accepted = await self._client.send(self._session["id"], typed, steer=steer, **attached((), files))
        files.clear()
        if accepted["note"] and not _SETS_MODE.match(typed):
            self._terminal.line(accepted["note"], dim=True)
        if accepted["queued"]:
            self._terminal.line("Queued for the next turn.", dim=True)
        began: str | None = accepted["session"]
        return began
