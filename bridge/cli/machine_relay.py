"""`bridge machines relay`, which another machine's hub runs here over SSH. It finds or starts this machine's hub."""

import asyncio
import contextlib
import json
import os
import socket
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from bridge import __version__
from bridge.hub.gate.started import COMMAND_MARK
from bridge.hub.settings.data_folder import DataFolder
from bridge.machines.far_end import serve_link
from bridge.machines.wire import GREETING, PROTOCOL, Greeting, LinkFailure, Multiplexer
from bridge.model.errors import BridgeError, Conflict
from bridge.server.address import Address, find_hub

# -P keeps a folder named bridge in the home folder from being taken for the package.
_BRIDGE = (sys.executable, "-P", "-m", "bridge")
_START_SECONDS = 40
_SHELL_SECONDS = 10
_BOOT_DRIFT_SECONDS = 30
_OF_THIS_LOGIN = ("SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SSH_ORIGINAL_COMMAND")
_SAVE_VARIABLES = "import json, os; json.dump(dict(os.environ), open(os.environ['BRIDGE_VARIABLES'], 'w'))"


async def relay(data_folder: str | None, stopped_in_boot: float | None, not_beside: str | None) -> int:
    if COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot use the hub's API.")
    booted = psutil.boot_time()
    may_start = stopped_in_boot is None or abs(booted - stopped_in_boot) > _BOOT_DRIFT_SECONDS
    try:
        data, address = _find_or_start({"BRIDGE_HOME": data_folder} if data_folder else {}, may_start, not_beside)
    except (BridgeError, OSError) as error:
        fault = error.fault if isinstance(error, LinkFailure) else "hub_failed"
        _greet(Greeting(protocol=PROTOCOL, version=__version__, fault=fault, problem=str(error)))
        return 1

    def dial() -> tuple[socket.socket, str]:
        # The port of a hub that has died may be a stranger's, who must not get the token.
        if find_hub(data) != address:
            raise ConnectionRefusedError
        url = urlsplit(address.url)
        connection = socket.create_connection((url.hostname, url.port or 80), timeout=5)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection, address.token

    _greet(Greeting(protocol=PROTOCOL, version=__version__, booted=booted))
    await serve_link(Multiplexer(*await _standard_streams()), dial)
    return 0


def _greet(greeting: Greeting) -> None:
    sys.stdout.buffer.write(b"\n" + GREETING + greeting.model_dump_json().encode() + b"\n")
    sys.stdout.buffer.flush()


async def _standard_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    # Some SSH servers give one socket for both, whose input asyncio's pipe would take for the end of the output.
    if stat.S_ISSOCK(os.fstat(0).st_mode) and os.path.sameopenfile(0, 1):
        return await asyncio.open_connection(sock=socket.socket(fileno=os.dup(0)))
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin.buffer)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()),
        open(os.dup(1), "wb"),  # noqa: SIM115
    )
    return reader, asyncio.StreamWriter(transport, protocol, None, loop)


def _find_or_start(given: Mapping[str, str], may_start: bool, not_beside: str | None) -> tuple[DataFolder, Address]:
    def hub_of(data: DataFolder) -> Address | None:
        if not_beside and (data.runs / not_beside).exists():
            raise Conflict(f"{data.root} is this hub's own data folder. Give the machine another with --data-folder.")
        return find_hub(data)

    data = DataFolder.locate({**os.environ, **given})
    if address := hub_of(data):
        return data, address
    env = {**_login_variables(), **given}
    os.environ.update(env)  # The usual data folder depends on XDG_DATA_HOME.
    data = DataFolder.locate(env)
    if address := hub_of(data):
        return data, address
    if not may_start:
        raise LinkFailure("hub_stopped", "The hub was stopped.")
    data.create()
    return data, _start_service(data, env) or _start_hub(data, env)


def _login_variables() -> dict[str, str]:
    """ssh runs a command without the user's profile, which is what puts their hosts on the PATH and sets their keys."""
    env = dict(os.environ)
    with tempfile.NamedTemporaryFile() as file, contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired):
        own = {"BRIDGE_VARIABLES": file.name, "BRIDGE_PYTHON": sys.executable, "BRIDGE_SCRIPT": _SAVE_VARIABLES}
        argv = (env.get("SHELL", "sh"), "-l", "-i", "-c", '"$BRIDGE_PYTHON" -I -c "$BRIDGE_SCRIPT"')
        nothing = subprocess.DEVNULL
        subprocess.run(
            argv, env=env | own, stdin=nothing, stdout=nothing, stderr=nothing, timeout=_SHELL_SECONDS, check=False
        )
        found = {name: value for name, value in json.load(file).items() if name not in own}
        # Debian's profile replaces the PATH that the SSH server was told to set.
        folders = f"{found.get('PATH', '')}:{env.get('PATH', '')}".split(":")
        env = found | {"PATH": ":".join(dict.fromkeys(filter(None, folders)))}
    return {name: value for name, value in env.items() if name not in _OF_THIS_LOGIN}


def _start_service(data: DataFolder, env: Mapping[str, str]) -> Address | None:
    """A service has the user's own settings for the hub, and is started again after a crash."""
    from bridge.cli.service.verbs import manager_of

    manager = manager_of(env)
    with contextlib.suppress(OSError, ValueError):
        if manager.parse(manager.file.read_bytes()).env.get("BRIDGE_HOME") == str(data.root):
            # Its output has the token.
            subprocess.run((*_BRIDGE, "service", "start"), env=env, input=b"", capture_output=True, check=False)
    return find_hub(data)


def _start_hub(data: DataFolder, env: Mapping[str, str]) -> Address:
    from bridge.cli.service.environment import read_variables

    env = {**env, **read_variables(data.service_env), "BRIDGE_HOME": str(data.root)}
    log, deadline = data.runs / "serve.log", time.monotonic() + _START_SECONDS
    # On a shared server, another user may have the usual port.
    for options in ((), ("--port", "0")):
        with log.open("wb") as errors:
            hub = subprocess.Popen(
                (*_BRIDGE, "serve", "--no-open", *options),
                env=env,
                cwd=Path.home(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            )
        while True:
            has_ended = hub.poll() is not None
            if address := find_hub(data):
                return address
            if has_ended:
                break
            if time.monotonic() > deadline:
                raise BridgeError(f"It is not ready after {_START_SECONDS} seconds. {log} may tell why.")
            time.sleep(0.05)
    raise BridgeError(log.read_text(errors="replace")[-500:].removeprefix("bridge: "))
