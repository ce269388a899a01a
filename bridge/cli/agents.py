"""`bridge hosts agents`."""

from urllib.parse import urlencode

from bridge.cli.client import connect
from bridge.cli.tables import print_table
from bridge.hub.settings.registry import host_named, installed_hosts

_MAX_DESCRIPTION = 80


async def list_agents(name: str, cwd: str) -> int:
    host = host_named(name, installed_hosts())
    async with connect() as client:
        agents = (await client.call("GET", f"hosts/{host.name}/agents?{urlencode({'cwd': cwd})}"))["agents"]
    if not agents:
        print(f"{host.title} has no agents to choose from here.")
        return 0
    rows = [(each["name"], " ".join(each["description"].split())[:_MAX_DESCRIPTION]) for each in agents]
    print_table(("NAME", "DESCRIPTION"), rows)
    return 0
