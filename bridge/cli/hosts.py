"""`bridge hosts`."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from bridge.cli.client import connect
from bridge.cli.hints import runnable
from bridge.cli.tables import print_table
from bridge.hub.hosts.pool import find_program
from bridge.hub.hosts.releases import (
    copy_of,
    installed_releases,
    npm_prefix,
    prefer,
    release_for,
    release_named,
    releases_of,
    usual_release,
)
from bridge.hub.hosts.versions import packaged_version
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.registry import host_named, installed_hosts
from bridge.model.adapter import Host, Release
from bridge.model.errors import BridgeError


async def install_named(names: Sequence[str]) -> int:
    """A name can have a version, as in `HOST@2`."""
    data, wanted = DataFolder.locate(os.environ), []
    for named in names or [host.name for host in installed_hosts()]:
        name, at, version = named.partition("@")
        host = host_named(name, installed_hosts())
        wanted.append((host, release_named(host, version) if at else usual_release(host, os.environ, data)))
    await install(wanted, data)
    for host, release in wanted:
        copy = copy_of(host, release, data)
        print(f"{host.title} {release.version} is in {copy.parent}.")
        used = find_program(host, os.environ, data)
        if used and not Path(used).resolve().is_relative_to(data.hosts.resolve()):
            print(f"  {used} comes first on PATH. bridge uses this copy only if it cannot drive that one.")
        if (newest := release_for(host, None)) not in installed_releases(host, data):
            command = runnable(f"`bridge hosts install {host.name}@{newest.major}`")
            print(f"  {command} changes to {newest.version}.")
    return 0


async def install(wanted: Sequence[tuple[Host, Release]], data: DataFolder) -> None:
    """Of a host's copies, the last one that is named here is used from now on."""
    needed = [each for each in wanted if not _is_installed(*each, data)]
    for prefix in dict.fromkeys(npm_prefix(*each, data) for each in needed):
        await _run_npm(prefix, [each for each in needed if npm_prefix(*each, data) == prefix], data)
    for host, release in wanted:
        prefer(host, release, data)


async def _run_npm(prefix: Path, needed: Sequence[tuple[Host, Release]], data: DataFolder) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise BridgeError("npm is not on PATH. Install Node.js 20 or later, which includes it, and try again.")
    data.create()
    prefix.mkdir(parents=True, exist_ok=True)
    manifest = prefix / "package.json"
    settings = json.loads(manifest.read_text()) if manifest.exists() else {"private": True}
    # The hosts' install scripts put their native programs in place, and npm wants them named.
    settings["allowScripts"] = {each.npm_package: True for host in installed_hosts() for each in releases_of(host)}
    manifest.write_text(json.dumps(settings, indent=2))
    packages = [f"{release.npm_package}@{release.version}" for _, release in needed]
    print(f"Installing {', '.join(packages)} (350 to 750 MB each)…", file=sys.stderr)
    options = ("--prefix", str(prefix), "--save-exact", "--no-audit", "--no-fund", "--ignore-scripts=false")
    process = await asyncio.create_subprocess_exec(npm, "install", *options, *packages, stdout=sys.stderr)
    if await process.wait() or not all(_is_installed(*each, data) for each in needed):
        raise BridgeError("npm could not install the hosts. Its own output above says why.")


def _is_installed(host: Host, release: Release, data: DataFolder) -> bool:
    program = copy_of(host, release, data)
    return program.exists() and packaged_version(host, program) == release.version


async def list_models(name: str) -> int:
    host = host_named(name, installed_hosts())
    async with connect() as client:
        models = (await client.call("GET", f"hosts/{host.name}/models"))["models"]
    rows = [(each["id"], each["name"] + " (default)" * each["default"], " ".join(each["efforts"])) for each in models]
    print_table(("ID", "NAME", "EFFORT"), rows)
    return 0
