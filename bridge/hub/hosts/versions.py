"""Where a host's programs are, and which version each is."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from bridge.hub.hosts.releases import copy_of, installed_releases, releases_of
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.adapter import Host
from bridge.model.errors import HostError, Problem
from bridge.sandbox.processes import run_briefly


def programs_of(host: Host, env: Mapping[str, str], data: DataFolder) -> list[str]:
    """The one on PATH, then the tested copies, as far as they exist and are not the same."""
    # A relative entry would mean the current folder, which may be an untrusted project.
    path = os.pathsep.join(filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)))
    found: dict[str, str] = {}
    copies = [str(copy_of(host, release, data).parent) for release in installed_releases(host, data)]
    for program in filter(None, (shutil.which(host.name, path=each) for each in (path, *copies))):
        found.setdefault(os.path.realpath(program), program)
    return list(found.values())


def packaged_version(host: Host, program: str | Path) -> str | None:
    """The version of the host's npm package, if the program lies in it. That spares starting the program."""
    import orjson

    for release in releases_of(host):
        above, package, _ = os.path.realpath(program).rpartition(f"/node_modules/{release.npm_package}/")
        if package:
            with contextlib.suppress(OSError, ValueError, KeyError):
                return str(orjson.loads(Path(above + package, "package.json").read_bytes())["version"])
    return None


async def reported_version(program: str, env: Mapping[str, str], cwd: Path) -> str:
    code, output = await run_briefly([program, "--version"], env, cwd)
    if code or not (version := re.search(r"\d+\.\d+\S*", output)):
        raise HostError(Problem.HOST_FAILED, f"`{program} --version` gives no version.")
    return version[0]
