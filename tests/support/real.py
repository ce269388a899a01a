"""The real hosts in a scratch home, against the scripted model."""

import contextlib
import functools
import importlib
import json
import socket
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.hub.context import Context
from bridge.hub.settings.registry import installed_hosts
from bridge.scripted.home import scratch_environment
from bridge.scripted.server import ScriptedModel, serve
from tests.support.api import hub_api
from tests.support.hosts import FILES_SERVER, HOST_NAMES, program


@dataclass
class Machine:
    model: ScriptedModel
    env: dict[str, str]
    home: Path
    data: Path
    vendor: Any = None
    """On a machine with a subscription, the loopback copy of the vendor's service."""

    def model_saw(self, text):
        return any(json.dumps(text)[1:-1] in json.dumps(request) for request in self.model.requests)

    def last_request(self):
        return json.dumps(self.model.requests[-1])

    def hub(self, **env):
        return hub_api(Context.of(self.env | env))


@functools.cache
def _shared_proofs():
    return tempfile.TemporaryDirectory(prefix="bridge-proofs-")


def _data_folder(folder, config):
    """Proving the three gates takes seconds, so the machines of one test process share what the first finds."""
    data = folder / "data"
    data.mkdir()
    (data / "config.toml").write_text(config)
    (data / "proofs").symlink_to(_shared_proofs().name)
    return data


@contextlib.asynccontextmanager
async def machine_in(folder, permissive=True, config="", files_server=True):
    """By default, that of a user whose host settings allow everything.

    Without `files_server`, the user has no MCP server, and Codex closes each session two seconds sooner.
    """
    home, data = folder / "home", _data_folder(folder, config)
    async with serve(installed_hosts()) as model:
        programs = [*map(program, HOST_NAMES), sys.executable]
        servers = {"files": FILES_SERVER} if files_server else {}
        env = scratch_environment(home, model, installed_hosts(), programs, servers, permissive)
        yield Machine(model, env | {"BRIDGE_HOME": str(data)}, home, data)


@contextlib.asynccontextmanager
async def subscribed_machine_in(folder, host, permissive=True, config=""):
    """That of a user who has a made-up subscription to `host`, its bundled catalogue, and no other login.

    `tests/support/accounts/HOST.py` has `account(home, model, mcp_servers, permissive)`, an async context manager that
    writes the login and yields the host's variables and its vendor.
    """
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this test through scripts/offline."
    home, data = folder / "home", _data_folder(folder, config)
    account = importlib.import_module(f"tests.support.accounts.{host}").account
    async with serve(installed_hosts()) as model:
        env = scratch_environment(home, model, (), [*map(program, HOST_NAMES), sys.executable])
        async with account(home, model, {"files": FILES_SERVER}, permissive) as (variables, vendor):
            yield Machine(model, env | variables | {"BRIDGE_HOME": str(data)}, home, data, vendor)
