"""Real servers on loopback for the repositories in a folder: OpenSSH, and `git http-backend` behind a password."""

import asyncio
import base64
import contextlib
import getpass
import os
import shutil
import socket
import ssl
import subprocess

from aiohttp import web

from tests.support.waiting import until

PASSWORD = "hunter2-of-the-forge"
ENV = {"PATH": "/usr/bin:/bin"}


def new_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True, env=ENV)
    return path.with_suffix(".pub").read_text()


@contextlib.asynccontextmanager
async def sshd(folder, home):
    """Gives the user a key, and the alias `forge` in an SSH config. Yields the port."""
    (keys := home / ".ssh").mkdir(exist_ok=True)
    (folder / "authorized").write_text(new_key(keys / "forge"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (keys / "known_hosts").write_text(f"[127.0.0.1]:{port} {new_key(folder / 'host')}")
    (keys / "config").write_text(
        f"Host forge\nHostName 127.0.0.1\nPort {port}\nHost *\nIdentityFile {keys}/forge\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {keys}/known_hosts\nKexAlgorithms curve25519-sha256\nUser {getpass.getuser()}\n"
    )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/authorized\nPidFile none\n"
        f"StrictModes no\nUsePAM no\nAcceptEnv GIT_PROTOCOL\nSetEnv HOME={folder}\nPermitUserRC no\n"
    )
    program = shutil.which("sshd", path="/usr/sbin:/usr/bin:/sbin")
    argv = [program, "-D", "-E", folder / "sshd.log", "-f", folder / "sshd_config"]
    if os.getuid() == 0:  # Root's sshd wants this folder, which only a running service has made.
        argv = [
            "unshare",
            "-m",
            "sh",
            "-c",
            'mount -t tmpfs -o mode=755 run /run; mkdir /run/sshd; exec "$@"',
            "-",
            *argv,
        ]
    process = await asyncio.create_subprocess_exec(*argv, env=ENV)
    try:
        log = folder / "sshd.log"
        await until(lambda: log.exists() and "listening" in log.read_text())
        yield port
    finally:
        process.terminate()
        await process.wait()


class Forge:
    """Serves git and LFS over HTTPS, and whatever `api` holds."""

    def __init__(self, folder):
        self.folder, self.url, self.authority = folder, "", folder / "certificate.pem"
        self.speaks_version_2 = True
        self.lfs, self.api, self.requests = {}, {}, []

    async def handle(self, request):
        body = await request.read()
        self.requests.append((request.method, request.path, dict(request.headers), body))
        if request.path.startswith("/api/"):
            known = request.headers.get("Authorization") == f"token {PASSWORD}"
            return web.json_response(self.api.get(request.path, {}), status=200 if known else 401)
        if request.headers.get("Authorization") != "Basic " + base64.b64encode(f"ada:{PASSWORD}".encode()).decode():
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="forge"'})
        if "/info/lfs/" in request.path:
            return await self._lfs(request, body)
        env = ENV | {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ada",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.content_type,
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", "") if self.speaks_version_2 else "",
        }
        done = await asyncio.to_thread(
            subprocess.run, ["git", "http-backend"], input=body, env=env, capture_output=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)

    async def _lfs(self, request, body):
        name = request.path.rpartition("/")[2]
        if name == "batch":
            asked = await request.json()
            link = {"header": {"Authorization": request.headers["Authorization"]}}
            objects = [
                each | {"actions": {asked["operation"]: link | {"href": str(request.url.parent / each["oid"])}}}
                for each in asked["objects"]
            ]
            return web.json_response({"objects": objects}, content_type="application/vnd.git-lfs+json")
        if request.method == "PUT":
            self.lfs[name] = body
        return web.Response(body=self.lfs[name]) if name in self.lfs else web.Response(status=404)


@contextlib.asynccontextmanager
async def https_forge(folder, kind=Forge):
    forge, key = kind(folder), folder / "key.pem"
    argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
    argv += ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    await asyncio.to_thread(
        subprocess.run, [*argv, "-keyout", key, "-out", forge.authority], check=True, env=ENV, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(forge.authority, key)
    application = web.Application(client_max_size=1 << 28)
    application.router.add_route("*", "/{path:.*}", forge.handle)
    runner = web.AppRunner(application, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    forge.url = f"https://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield forge
    finally:
        await runner.cleanup()
