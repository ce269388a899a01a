"""A cold `npm ci` and `uv sync`, confined and through the proxy, against the same in a terminal.

Run it with `.venv/bin/python -m bench.packages`, after `scripts/install --dev`. It installs this project's own
dependencies from a registry on loopback, over TLS, into scratch homes that have no cache.
"""

import argparse
import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.hub.figures import median, report, timed
from bench.package_registry import HOST, ORIGIN, ROOT
from tests.sandbox.conftest import Shell
from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context

CASES = {"npm": "npm ci --no-fund --no-audit --loglevel=error", "uv": "uv sync -q --frozen"}


@contextlib.contextmanager
def registry(packages, milliseconds, megabits):
    """In a process of its own, so that its work does not count as the hub's."""
    argv = [sys.executable, "-m", "bench.package_registry", packages, str(milliseconds), str(megabits)]
    with subprocess.Popen(argv, cwd=ROOT, stdout=subprocess.PIPE) as server:
        try:
            yield f"https://{HOST}:{int(server.stdout.readline())}"
        finally:
            server.terminate()


def set_up(folder, packages, origin):
    for name in ("home", "project", "tools"):
        (folder / name).mkdir(parents=True)
    for file in (ROOT / "web/package.json", packages / "pyproject.toml"):
        shutil.copy(file, folder / "project")
    lock = (packages / "package-lock.json").read_text()
    (folder / "project/package-lock.json").write_text(lock.replace(ORIGIN, origin))
    (folder / "home/.npmrc").write_text(f"registry={origin}/\nupdate-notifier=false\n")
    programs = {"uv": Path(sys.executable).with_name("uv"), "python3": sys.executable}
    for name, path in (programs | {name: shutil.which(name) for name in ("node", "npm")}).items():
        (folder / "tools" / name).symlink_to(os.path.realpath(path))
    fake = FakeAdapter()
    context = fake_context(folder, fake, sandbox="auto")
    context.env.update(dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(packages / "authority.pem")))
    context.env.update(PATH=f"{folder}/tools:{context.env['PATH']}", UV_DEFAULT_INDEX=f"{origin}/simple")
    context.env["npm_config_globalconfig"] = str(folder / "home/no-npmrc")  # The machine's may name other authorities.
    return fake, context


async def directly(command, folder, env):
    process = await asyncio.create_subprocess_exec("bash", "-c", command, cwd=folder / "project", env=env)
    assert await process.wait() == 0


async def confined(command, folder, fake, context, times):
    async with hub_api(context) as api:
        session = await api.session("fake", folder / "project", "workspace")
        await session.send("begin")
        shell = Shell(session, await fake.prompted(), context.env)
        await shell.script("true")
        began = time.process_time()
        with timed(times["confined"]):
            ran = await shell.script(command)
        times["hub"].append(1000 * (time.process_time() - began))
        assert (ran.code, ran.carded) == (0, False), ran.output


async def measure(top, packages, origin, case, rounds):
    """Nothing is deleted meanwhile, since ext4 is slow to make files where it has just freed some."""
    times = {"confined": [], "direct": [], "hub": []}
    await directly("uv lock -q", top / "lock", set_up(top / "lock", packages, origin)[1].env)
    for number in range(2 * rounds):
        fake, context = set_up(folder := top / str(number), packages, origin)
        shutil.copy(top / "lock/project/uv.lock", folder / "project")
        if number % 2:
            await confined(CASES[case], folder, fake, context, times)
        else:
            with timed(times["direct"]):
                await directly(CASES[case], folder, context.env)
    inside, direct, hub = (median(each) / 1000 for each in times.values())
    report(CASES[case], f"{inside:.2f} s against {direct:.2f} s ({inside / direct:.2f}x), hub CPU {hub:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="npm, uv or both")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--delay", type=float, default=0, help="milliseconds before each answer")
    parser.add_argument("--megabits", type=float, default=float("inf"), help="the link's speed, in a second")
    parser.add_argument("--packages", type=Path, help="a folder in which to keep the packages for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        packages = (options.packages or top / "packages").resolve()
        with registry(packages, options.delay, options.megabits) as origin:
            for case in options.cases or CASES:
                asyncio.run(measure(top / case, packages, origin, case, options.rounds))


if __name__ == "__main__":
    main()
