"""`bridge hosts`."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Sequence

from bridge.cli.client import connect
from bridge.cli.tables import print_table
from bridge.hub.hosts.pool import find_program
from bridge.hub.hosts.versions import packaged_version
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.registry import host_named, installed_hosts
from bridge.model.adapter import Host
from bridge.model.errors import BridgeError


async def install_named(names: Sequence[str]) -> int:
    data = DataFolder.locate(os.environ)
    hosts = [host_named(name, installed_hosts()) for name in names] or list(installed_hosts())
    await install(hosts, data)
    for host in hosts:
        print(f"{host.title} {host.tested_version} is in {data.host_programs}.")
        used = find_program(host, os.environ, data)
        if used and os.path.realpath(used) != os.path.realpath(data.host_programs / host.name):
            print(f"  {used} comes first on PATH. bridge uses this copy only if it cannot drive that one.")
    return 0


async def install(hosts: Sequence[Host], data: DataFolder) -> None:
    needed = [host for host in hosts if not _is_installed(host, data)]
    if not needed:
        return
    npm = shutil.which("npm")
    if npm is None:
        raise BridgeError("npm is not on PATH. Install Node.js 20 or later, which includes it, and try again.")
    data.create()
    data.hosts.mkdir(exist_ok=True)
    manifest = data.hosts / "package.json"
    settings = json.loads(manifest.read_text()) if manifest.exists() else {"private": True}
    # The hosts' install scripts put their native programs in place, and npm wants them named.
    settings["allowScripts"] = {host.npm_package: True for host in installed_hosts()}
    manifest.write_text(json.dumps(settings, indent=2))
    packages = [f"{host.npm_package}@{host.tested_version}" for host in needed]
    print(f"Installing {', '.join(packages)} (about 350 MB each)…", file=sys.stderr)
    options = ("--prefix", str(data.hosts), "--save-exact", "--no-audit", "--no-fund", "--ignore-scripts=false")
    process = await asyncio.create_subprocess_exec(npm, "install", *options, *packages, stdout=sys.stderr)
    if await process.wait() or not all(_is_installed(host, data) for host in needed):
        raise BridgeError("npm could not install the hosts. Its own output above says why.")


def _is_installed(host: Host, data: DataFolder) -> bool:
    program = data.host_programs / host.name
    return program.exists() and packaged_version(host, program) == host.tested_version


async def list_models(name: str) -> int:
    host = host_named(name, installed_hosts())
    async with connect() as client:
        models = (await client.call("GET", f"hosts/{host.name}/models"))["models"]
    print_table(("ID", "NAME"), [(each["id"], each["name"] + " (default)" * each["default"]) for each in models])
    return 0
