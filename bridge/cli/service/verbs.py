"""What each verb of `bridge service` does, with either manager."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from xml.parsers.expat import ExpatError

from bridge.cli.hints import runnable
from bridge.cli.service.environment import carried, read_variables
from bridge.cli.service.launchd import Launchd
from bridge.cli.service.manager import MARK, ServiceManager, ServiceSpec
from bridge.cli.service.systemd import Systemd
from bridge.hub.gate.started import COMMAND_MARK
from bridge.hub.hosts.pool import find_program
from bridge.hub.settings.config import load_config
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.registry import installed_hosts
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound, StorageError
from bridge.model.textfiles import write_atomically
from bridge.server.address import find_hub

_START_SECONDS = 20


def manager_of(env: Mapping[str, str]) -> ServiceManager:
    return Launchd(env) if sys.platform == "darwin" else Systemd(env)


def _say(text: str | None) -> None:
    if text:
        print(runnable(text), flush=True)


def _refuse_agents() -> None:
    if COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot manage the service. Ask the user to run this in their own terminal.")


def _installed(manager: ServiceManager) -> ServiceSpec | None:
    try:
        content = manager.file.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StorageError(f"Cannot read {manager.file}: {error.strerror}.") from error
    if MARK.encode() not in content:
        raise Conflict(f"{manager.file} is not one that bridge wrote, so it is left alone. Move it away first.")
    try:
        return manager.parse(content)
    except (ValueError, ExpatError):
        return ServiceSpec((), {})


def _required(manager: ServiceManager) -> ServiceSpec:
    if (definition := _installed(manager)) is None:
        raise NotFound("The service is not installed. `bridge service install` does that.")
    return definition


def _hosts_found(definition: ServiceSpec) -> dict[str, str | None]:
    data = DataFolder.locate(definition.env)
    env = {**definition.env, **read_variables(data.service_env)}
    return {host.name: find_program(host, env, data) for host in installed_hosts()}


def install(manager: ServiceManager, serve_options: list[str], start: bool, only_print: bool) -> int:
    data = DataFolder.locate(os.environ)
    load_config(data.config)  # A mistake in it would only show in the service's log.
    own = read_variables(data.service_env)
    variables, left_out = carried(os.environ, installed_hosts())
    # -P keeps a folder named bridge in the home folder from being taken for the package.
    argv = (sys.executable, "-P", "-m", "bridge", "serve", "--service", *serve_options)
    if not all(each.isprintable() for each in (*argv, str(data.root))):
        raise InvalidInput(
            "The path of bridge or of its data folder has a character that a service's file cannot hold."
        )
    definition = ServiceSpec(argv, variables | {"BRIDGE_HOME": str(data.root)})
    if only_print:
        print(manager.render(definition).decode(), end="")
        return 0
    _refuse_agents()
    before = _installed(manager)
    if before and (other := before.env.get("BRIDGE_HOME", str(data.root))) != str(data.root):
        raise Conflict(f"The service serves another data folder, {other}. Run `bridge service uninstall` first.")
    data.create()
    try:
        manager.file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(os.path.realpath(manager.file)), manager.render(definition))
    except OSError as error:
        raise StorageError(f"Cannot write {manager.file}: {error.strerror}.") from error
    _say(f"Wrote {manager.file}.")
    _list_hosts(_hosts_found(definition))
    if missing := [name for name in left_out if name not in own]:
        _say(f"Left out, since they may be secret: {', '.join(missing)}.")
        _say(f"If a host needs one, add it as NAME=value to {data.service_env}, and run `bridge service restart`.")
    try:
        manager.enable()
    except BridgeError as error:
        raise BridgeError(f"It is written but not enabled. {error}") from error
    if start:
        # Installing again must not cut the work of a hub that is already as it should be.
        _start(manager, definition, again=before not in (None, definition))
    _say(manager.advice())
    return 0


def _list_hosts(found: Mapping[str, str | None]) -> None:
    for name, path in found.items():
        _say(f"  {name}: {path or 'not found'}")


def _start(manager: ServiceManager, definition: ServiceSpec, again: bool) -> None:
    data = DataFolder.locate(definition.env)
    by_hand = not manager.is_running() and find_hub(data)
    (manager.restart if again else manager.start)()
    if by_hand:
        _say(f"A hub that you started serves {by_hand.url}. The service takes over when that ends.")
        return
    deadline = time.monotonic() + _START_SECONDS
    while (address := find_hub(data)) is None:
        if time.monotonic() > deadline or not manager.is_running():
            raise BridgeError("The service's hub has not come up. `bridge service logs` tells why.")
        time.sleep(0.2)
    _say(f"bridge is ready at {address.url}/#token={address.token}")


def start(manager: ServiceManager, again: bool) -> int:
    _refuse_agents()
    _start(manager, _required(manager), again)
    return 0


def stop(manager: ServiceManager) -> int:
    _refuse_agents()
    _required(manager)
    manager.stop()
    _say("Stopped, until `bridge service start` or your next login.")
    return 0


def uninstall(manager: ServiceManager) -> int:
    _refuse_agents()
    if _installed(manager) is None:
        _say("The service is not installed.")
        return 0
    manager.disable()
    try:
        manager.file.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot remove {manager.file}: {error.strerror}.") from error
    _say(f"Removed {manager.file}. Your sessions and schedules stay.")
    return 0


def logs(manager: ServiceManager, follow: bool) -> int:
    _required(manager)
    try:
        return subprocess.call(argv := manager.log_command(follow))
    except FileNotFoundError:
        raise NotFound(f"There is no {argv[0]} on this machine.") from None


def status(manager: ServiceManager, as_json: bool) -> int:
    definition = _installed(manager)
    data = DataFolder.locate(definition.env) if definition else None
    running = definition is not None and manager.is_running()
    address = find_hub(data) if data and running else None
    hosts = _hosts_found(definition) if definition else {}
    # A version manager moves a host with each new Node, and an upgrade can move bridge's Python.
    stale = [name for name, path in hosts.items() if not path and shutil.which(name)]
    stale += ["bridge"] if definition and not (definition.argv and os.path.exists(definition.argv[0])) else []
    if as_json:
        report = {"manager": manager.name, "file": str(manager.file), "installed": definition is not None}
        state = {"running": running, "url": address and address.url, "data": data and str(data.root)}
        print(json.dumps(report | state | {"hosts": hosts, "stale": stale}, indent=2))
    elif data is None:
        _say("The service is not installed. `bridge service install` does that.")
    else:
        _say(f"Installed as {manager.file}, for {data.root}.")
        if address:
            _say(f"Running at {address.url}" + ("" if COMMAND_MARK in os.environ else f"/#token={address.token}"))
        else:
            _say("It is not serving. `bridge service start` starts it, and `bridge service logs` has its output.")
        _list_hosts(hosts)
        if stale:
            _say(f"The service does not find {', '.join(stale)}. Run `bridge service install` again.")
        _say(manager.advice())
    return 0 if address and not stale else 1
