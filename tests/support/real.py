"""The real hosts in a scratch home, against the scripted model."""

import atexit
import contextlib
import importlib
import json
import os
import socket
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bridge.hub.context import Context
from bridge.hub.settings.registry import host_named, installed_hosts
from bridge.scripted.home import scratch_environment
from bridge.scripted.server import ScriptedModel, serve
from tests.support.api import hub_api
from tests.support.hosts import FILES_SERVER, SHORT_LIVED, Pinned, programs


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

    def hub(self, only=None, **env):
        """With `only`, the hub knows no other host, so a look at the hosts starts just that one."""
        context = Context.of(self.env | env)
        return hub_api(replace(context, hosts=(host_named(only, context.hosts),)) if only else context)


def shared_proofs():
    """Proving the three gates takes seconds, so the machines of one run share what the first finds."""
    if "TEST_PROOFS" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="bridge-proofs-")
        atexit.register(folder.cleanup)
        os.environ["TEST_PROOFS"] = folder.name
    return os.environ["TEST_PROOFS"]


def _data_folder(folder, config):
    data = folder / "data"
    data.mkdir()
    (data / "config.toml").write_text(config)
    (data / "proofs").symlink_to(shared_proofs())
    return data


@contextlib.asynccontextmanager
async def machine_in(folder, permissive=True, config="", files_server=True, short_lived=True, host=None):
    """By default, that of a user whose host settings allow everything.

    Without `files_server`, the user has no MCP server, and Codex closes each session two seconds sooner.
    Without `short_lived`, the hosts run as they do for a user, which a benchmark needs.
    With `host="opencode2"`, the `opencode` on its PATH is version 2.
    """
    home, data = folder / "home", _data_folder(folder, config)
    async with serve(installed_hosts()) as model:
        on_path = [*programs(host), sys.executable]
        servers = {"files": FILES_SERVER} if files_server else {}
        env = scratch_environment(home, model, installed_hosts(), on_path, servers, permissive)
        env |= SHORT_LIVED if short_lived else {}
        yield Machine(model, env | {"BRIDGE_HOME": str(data)}, home, data)


@contextlib.asynccontextmanager
async def subscribed_machine_in(folder, host, permissive=True, config=""):
    """That of a user who has a made-up subscription to `host`, its bundled catalogue, and no other login.

    `tests/support/accounts/HOST.py` has `account(home, model, mcp_servers, permissive)`, an async context manager that
    writes the login and yields the host's variables and its vendor.
    """
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this test through scripts/offline."
    home, data = folder / "home", _data_folder(folder, config)
    account = importlib.import_module(f"tests.support.accounts.{Pinned(host)}").account
    async with serve(installed_hosts()) as model:
        env = scratch_environment(home, model, (), [*programs(host), sys.executable])
        async with account(home, model, {"files": FILES_SERVER}, permissive) as (variables, vendor):
            yield Machine(model, env | SHORT_LIVED | variables | {"BRIDGE_HOME": str(data)}, home, data, vendor)
