"""A systemd user unit."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from bridge.cli.service.manager import MARK, RESTART_SECONDS, STOP_SECONDS, ServiceSpec, call
from bridge.hub.settings.home import home_of

_UNIT = "bridge.service"
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|\S+')
_SHELL = ("/bin/sh", "-c", 'exec "$0" "$@"')
_TEMPLATE = """\
# {mark}
# `systemctl --user edit bridge` keeps changes of your own apart from it.
[Unit]
Description=bridge, a hub for coding agents
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={command}
{variables}
Restart=on-failure
RestartSec={restart}
# Only the hub is asked to stop, so that it can end its hosts in order.
KillMode=mixed
TimeoutStopSec={stop}
# The hub bounds each session's commands in a control group, and outlives one that runs out of memory.
Delegate=yes
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def _quoted(word: str) -> str:
    """systemd reads JSON's escapes, and takes a single % for a specifier."""
    plain = re.fullmatch(r"[\w/.:=+-]+", word, re.ASCII)
    return word if plain else json.dumps(word, ensure_ascii=False).replace("%", "%%")


def _words(line: str) -> list[str]:
    return [json.loads(each).replace("%%", "%") if each[0] == '"' else each for each in _WORD.findall(line)]


class Systemd:
    name = "systemd"

    def __init__(self, env: Mapping[str, str]) -> None:
        config = env.get("XDG_CONFIG_HOME", "")
        self.file = (Path(config) if config.startswith("/") else home_of(env) / ".config") / "systemd/user" / _UNIT

    def render(self, definition: ServiceSpec) -> bytes:
        argv = definition.argv
        if re.search(r"""["'\\$*?\[]""", argv[0]):  # systemd refuses these in a program's path, though not elsewhere.
            argv = (*_SHELL, *argv)
        command = " ".join(_quoted(each.replace("$", "$$")) for each in argv)
        variables = "\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in definition.env.items())
        values = {"command": command, "variables": variables, "restart": RESTART_SECONDS, "stop": STOP_SECONDS}
        return _TEMPLATE.format(mark=MARK, **values).encode()

    def parse(self, content: bytes) -> ServiceSpec:
        lines = [line.partition("=") for line in content.decode().splitlines()]
        argv = tuple(w.replace("$$", "$") for key, _, value in lines if key == "ExecStart" for w in _words(value))
        pairs = (word.partition("=") for key, _, value in lines if key == "Environment" for word in _words(value))
        return ServiceSpec(argv[3:] if argv[:3] == _SHELL else argv, {name: value for name, _, value in pairs})

    def enable(self) -> None:
        call("systemctl", "--user", "daemon-reload")
        call("systemctl", "--user", "enable", _UNIT)

    def disable(self) -> None:
        # Where no manager answers, the file must still be removable.
        call("systemctl", "--user", "disable", "--now", _UNIT, check=self.is_running())

    def start(self) -> None:
        call("systemctl", "--user", "start", _UNIT)

    def stop(self) -> None:
        call("systemctl", "--user", "stop", _UNIT)

    def restart(self) -> None:
        call("systemctl", "--user", "restart", _UNIT)

    def is_running(self) -> bool:
        return call("systemctl", "--user", "is-active", _UNIT, check=False).stdout.strip() == "active"

    def advice(self) -> str | None:
        if call("loginctl", "show-user", str(os.getuid()), "--property=Linger", check=False).stdout == "Linger=yes\n":
            return None
        return "It stops when you log out. `loginctl enable-linger` keeps it running, and starts it at boot."

    def log_command(self, follow: bool) -> list[str]:
        return ["journalctl", f"--user-unit={_UNIT}", "--no-pager", "--lines=100", *["--follow"] * follow]
