"""Real commands in the real sandbox, and a made-up internet on loopback.

Names resolve to made-up addresses, and each connection that the hub dials to one is put through to a server here.
"""

import asyncio
import socket
import ssl
from dataclasses import dataclass, field
from types import SimpleNamespace

import aiohappyeyeballs
import pytest
import trustme
from aiohttp import web

from bridge.hub.network import names
from bridge.proxy import upstream
from tests.sandbox.conftest import home, shell_in  # noqa: F401
from tests.support.fake_host import fake_context
from tests.support.waiting import until

PUBLIC = "203.0.113.7"
NAMES = ("pypi.org", "registry.npmjs.org", "github.com", "proxy.golang.org", "*.example.test", "10.1.2.4")


@dataclass
class Internet:
    authority: trustme.CA
    addresses: dict = field(default_factory=dict)
    ports: dict = field(default_factory=dict)
    looked_up: list = field(default_factory=list)
    dialled: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    bodies: list = field(default_factory=list)
    pages: dict = field(default_factory=dict)

    async def answer(self, request):
        self.requests.append(request)
        if page := self.pages.get(request.path):
            return await page(request)
        self.bodies.append(await request.read())
        return web.Response(text=f"{request.method} {request.host}{request.path_qs}\n")


@pytest.fixture
async def internet(monkeypatch, tmp_path):
    internet = Internet(trustme.CA())
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    internet.authority.issue_cert(*NAMES).configure_cert(tls)
    app = web.Application(client_max_size=1 << 26)
    app.router.add_route("*", "/{path:.*}", internet.answer)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    for port, context in ((80, None), (443, tls)):
        listener = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(runner, listener, ssl_context=context, backlog=1000).start()
        internet.ports[port] = listener.getsockname()[1]

    async def look_up(host):
        internet.looked_up.append(host)
        if found := internet.addresses.get(host, (PUBLIC,)):
            return found
        raise socket.gaierror

    async def start_connection(choices, **options):
        address, port = choices[0][4][:2]
        if not address.startswith("127.") or port in internet.ports:
            internet.dialled.append((address, port))
            choices = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", internet.ports.get(port, 1)))]
        return await aiohappyeyeballs.start_connection(choices, **options)

    monkeypatch.setattr(upstream, "aiohappyeyeballs", SimpleNamespace(start_connection=start_connection))
    monkeypatch.setattr(names, "look_up", look_up)
    monkeypatch.setattr(names, "HOSTS_FILE", tmp_path / "hosts")
    yield internet
    await runner.cleanup()


@pytest.fixture
def config():
    return {}


@pytest.fixture
def context(tmp_path, fake, home, internet, config):  # noqa: F811
    context = fake_context(tmp_path, fake, sandbox="auto", **config)
    assert context.sandbox.available, context.sandbox
    internet.authority.cert_pem.write_to_path(home / "company.pem")
    context.env["SSL_CERT_FILE"] = str(home / "company.pem")
    return context


class Work:
    """A session in `workspace`, whose scripts the classifier cannot see into."""

    def __init__(self, shell):
        self.shell, self.api, self.id = shell, shell.session.api, shell.session.id
        self.network = shell.agent.link.session_gate.network

    async def begin(self, script):
        verdict, carded = await self.shell.verdict('eval "$SCRIPT"')
        assert not carded
        self.shell.env["SCRIPT"] = script
        running = asyncio.create_task(self.shell.start(verdict, 'eval "$SCRIPT"'))
        await asyncio.sleep(0)
        return running

    async def run(self, script):
        """Returns its output, and fails if it opens a card."""
        running = await self.begin(script)
        await until(lambda: running.done() or self.api.hub.cards())
        assert [card.permission.reason for card in self.api.hub.cards()] == []
        return (await running)[1]

    async def card(self):
        await until(self.api.hub.cards)
        (card,) = self.api.hub.cards()
        return card

    async def answer(self, answer="allow", **more):
        card = await self.card()
        await self.api.ok("POST", f"cards/{card.id}", {"answer": answer, **more})
        return card.permission

    def events(self, kind):
        return list(self.network.surroundings.journal.log.replay(self.id, [kind]))

    def notes(self):
        return "".join(file.read_text() for file in self.network.surroundings.folder.glob("*/*.notes"))


@pytest.fixture
async def work(shell_in):  # noqa: F811
    return Work(await shell_in("workspace"))
