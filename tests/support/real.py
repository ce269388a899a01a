"""The real hosts in a scratch home, against the scripted model."""

import contextlib
import importlib
import json
import socket
import sys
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


@contextlib.asynccontextmanager
async def machine_in(folder, permissive=True, config=""):
    """By default, that of a user whose host settings allow everything."""
    home, data = folder / "home", folder / "data"
    data.mkdir()
    (data / "config.toml").write_text(config)
    async with serve(installed_hosts()) as model:
        programs = [*map(program, HOST_NAMES), sys.executable]
        env = scratch_environment(home, model, installed_hosts(), programs, {"files": FILES_SERVER}, permissive)
        yield Machine(model, env | {"BRIDGE_HOME": str(data)}, home, data)


@contextlib.asynccontextmanager
async def subscribed_machine_in(folder, host, permissive=True, config=""):
    """That of a user who has a made-up subscription to `host`, its bundled catalogue, and no other login.

    `tests/support/accounts/HOST.py` has `account(home, model, mcp_servers, permissive)`, an async context manager that
    writes the login and yields the host's variables and its vendor.
    """
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this test through scripts/offline."
    home, data = folder / "home", folder / "data"
    data.mkdir()
    (data / "config.toml").write_text(config)
    account = importlib.import_module(f"tests.support.accounts.{host}").account
    async with serve(installed_hosts()) as model:
        env = scratch_environment(home, model, (), [*map(program, HOST_NAMES), sys.executable])
        async with account(home, model, {"files": FILES_SERVER}, permissive) as (variables, vendor):
            yield Machine(model, env | variables | {"BRIDGE_HOME": str(data)}, home, data, vendor)
