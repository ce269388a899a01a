"""A hub in the test's own process that has other machines, and the command line that talks to it."""

import asyncio
import contextlib
import json
from dataclasses import dataclass

from bridge.server.address import Address, announce, sole_server
from tests.support.api import TOKEN, Api, hub_api
from tests.support.cli import bridge
from tests.support.remote.machines import Fleet, remote_machines


@dataclass
class Linked:
    api: Api
    env: dict[str, str]
    fleet: Fleet | None = None

    async def cli(self, *arguments, code=0, **how):
        result = await bridge(self.env, *arguments, **how)
        assert code in (None, result.code), result
        assert "Traceback" not in result.err, result
        return result

    async def view(self, name, condition):
        """Waits until what this hub knows of a machine meets the condition."""
        async with asyncio.timeout(90), self.api.http.ws_connect(f"{self.api.url}/api/machines-stream") as news:
            async for frame in news:
                for each in json.loads(frame.data)["changed"]:
                    if each["name"] == name and condition(each):
                        return each
        raise AssertionError("The hub closed its stream.")

    async def is_now(self, name, state):
        return await self.view(name, lambda view: view["state"] == state)

    async def mend(self, name):
        self.fleet[name].wire.mend()
        await self.api.ok("POST", f"machines/{name}/connect")
        await self.is_now(name, "up")


@contextlib.asynccontextmanager
async def announced(context):
    async with hub_api(context) as api:
        with sole_server(context.data):
            announce(context.data, Address(api.url, TOKEN))
            yield Linked(api, dict(context.env) | {"BRIDGE_HOME": str(context.data.root)})


@contextlib.asynccontextmanager
async def linked(folder, context, *names, **options):
    async with remote_machines(folder, *names, **options) as fleet, announced(fleet.reaching(context)) as here:
        here.fleet = fleet
        await asyncio.gather(*(here.api.ok("POST", "machines", {"name": name, "target": name}) for name in names))
        yield here
