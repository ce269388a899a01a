"""A registry on loopback, with this project's own installed dependencies packed up again. `bench.packages` runs it."""

import asyncio
import base64
import contextlib
import hashlib
import importlib.metadata
import json
import re
import socket
import ssl
import sys
import zipfile
from pathlib import Path

import trustme
from aiohttp import web

from tests.packages.registry import tarball

ROOT = Path(__file__).parents[1]
HOST = "127.0.0.2"
"""A command reaches this by the proxy, as it does a public registry. One on `localhost` would take another way."""
ORIGIN = "https://registry.invalid"
"""Stands in the lock file until the port is known."""
_PIECE_BYTES = 1 << 16


def pack_node(folder):
    lock = json.loads((ROOT / "web/package-lock.json").read_text())
    for number, (path, entry) in enumerate(lock["packages"].items()):
        source = ROOT / "web" / path
        names = [str(each.relative_to(source)) for each in source.rglob("*") if each.is_file()] if path else []
        own = {f"package/{name}": (source / name).read_bytes() for name in names if "node_modules/" not in name}
        if path:
            (folder / f"{number}.tgz").write_bytes(data := tarball(own))
            digest = base64.b64encode(hashlib.sha512(data).digest()).decode()
            entry.update(resolved=f"{ORIGIN}/{number}.tgz", integrity=f"sha512-{digest}")
    (folder / "package-lock.json").write_text(json.dumps(lock))


def pack_python(folder):
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    names = [line.partition("==")[0] for line in lines if "==" in line]
    packed = []
    for package in (each for name in dict.fromkeys(names) for each in importlib.metadata.distributions(name=name)):
        packed.append(name := re.sub(r"[-_.]+", "-", package.name).lower())
        wheel = folder / f"{name.replace('-', '_')}-{package.version}-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            kept = [each for each in package.files if each.parts[0] != ".." and each.suffix != ".pyc"]
            for each in kept:
                content = each.read_binary()
                if each.name == "METADATA":  # Other platforms' packages are not installed, so they cannot be served.
                    content = re.sub(rb"(?m)^Requires-Dist: .*\n", b"", content)
                archive.writestr(str(each), "".join(f"{one},,\n" for one in kept) if each.name == "RECORD" else content)
        (folder / f"{name}.html").write_text(f'<a href="/{wheel.name}">{wheel.name}</a>')
    manifest = f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {packed}\n'
    (folder / "pyproject.toml").write_text(manifest)


async def serve(folder, delay, bytes_a_second):
    """Prints its port. All answers share one link, as they do on a real one."""
    loop, free_at = asyncio.get_running_loop(), 0.0

    async def answer(request):
        nonlocal free_at
        is_index = request.path.startswith("/simple/")
        file = folder / (request.path.strip("/").rpartition("/")[2] + ".html" * is_index)
        if not file.is_file():
            raise web.HTTPNotFound
        await asyncio.sleep(delay)
        content, response = file.read_bytes(), web.StreamResponse()
        response.content_length, response.content_type = len(content), "text/html" if is_index else "application/zip"
        await response.prepare(request)
        for start in range(0, len(content) * (request.method == "GET"), _PIECE_BYTES):
            piece = content[start : start + _PIECE_BYTES]
            free_at = max(free_at, loop.time()) + len(piece) / bytes_a_second
            await asyncio.sleep(free_at - loop.time())
            with contextlib.suppress(ConnectionError):  # uv hangs up once it has a wheel's metadata.
                await response.write(piece)
        return response

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST).configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    runner, listener = web.ServerRunner(web.Server(answer)), socket.create_server((HOST, 0))
    await runner.setup()
    await web.SockSite(runner, listener, ssl_context=tls).start()
    print(listener.getsockname()[1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    packages = Path(sys.argv[1])
    if not (packages / "pyproject.toml").exists():
        packages.mkdir(parents=True, exist_ok=True)
        pack_node(packages)
        pack_python(packages)
    asyncio.run(serve(packages, float(sys.argv[2]) / 1000, float(sys.argv[3]) * 125_000))
