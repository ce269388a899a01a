"""The sandboxed server's copy of `auth.json`. An entry there can name remote settings, so it cannot share the file."""

import contextlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from bridge.model import textfiles
from bridge_adapters.common.schema import as_object

_FILES = ("auth.json", "mcp-auth.json")
_RENEWED = {"access": str, "refresh": str, "expires": int}
_MAX_BYTES = 1 << 20


class Logins:
    """Both steps block."""

    def __init__(self, users: Path, private: Path) -> None:
        self._users, self._private = users / _FILES[0], private / _FILES[0]
        for name in _FILES:
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(users / name, private / name)
        self._lent = _read(self._private)

    def return_renewals(self) -> None:
        """A provider may cancel a refresh token once it is used, which would log the user out."""
        if not self._lent or (now := _read(self._private)) == self._lent:
            return
        logins = _read(real := self._users.resolve())
        before = dict(logins)
        for provider, lent in self._lent.items():
            renewed = {key: as_object(now.get(provider)).get(key) for key in _RENEWED}
            well_formed = all(isinstance(renewed[key], kind) for key, kind in _RENEWED.items())
            if well_formed and as_object(lent).get("type") == "oauth" and logins.get(provider) == lent:
                logins[provider] = lent | renewed
        if logins != before:
            textfiles.write_atomically(real, json.dumps(logins, indent=2))
            self._lent |= {name: login for name, login in logins.items() if login != before[name]}


def _read(file: Path) -> dict[str, Any]:
    """The server may have put a link or a pipe in the file's place."""
    try:
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            return as_object(json.loads(stream.read(_MAX_BYTES) or b"{}"))
    except (OSError, ValueError, RecursionError):
        return {}
