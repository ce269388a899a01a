"""One command's traffic: it gathers the facts about each connection, asks the gate, and tells the proxy the way."""

import asyncio
import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from bridge.hub.journal.history import history
from bridge.hub.network.approvals import CommandApprovals
from bridge.hub.network.names import Names, is_the_hub
from bridge.hub.network.notes import RefusalNotes
from bridge.hub.network.open_ways import OpenWays
from bridge.hub.network.own_registry import OwnRegistry
from bridge.hub.network.surroundings import Surroundings
from bridge.model.calls import Connect
from bridge.model.decisions import Ruling
from bridge.model.events import Message
from bridge.policy.network import downloads, shipped
from bridge.policy.network.addresses import authority, is_localhost, kind_of
from bridge.policy.network.connections import decide_connection, is_download_only, is_for_download
from bridge.policy.network.downloads import WebRequest
from bridge.proxy.upstream import Upstream
from bridge.proxy.warden import Blocked, Passage, Way

_MAX_REDIRECTS = 1000
_LOOKUP_BESIDE_A_PROXY_SECONDS = 2


class CommandWarden:
    def __init__(
        self,
        surroundings: Surroundings,
        registries: Sequence[OwnRegistry],
        upstream: Upstream,
        names: Names,
        approvals: CommandApprovals,
        notes: RefusalNotes,
        open_ways: OpenWays,
    ) -> None:
        self._around = surroundings
        self._registries = registries
        self._upstream = upstream
        self._names = names
        self.approvals = approvals
        self._notes = notes
        self._open_ways = open_ways
        self._redirects: dict[tuple[str | None, str], bool] = {}
        """Each host and target that a listed site redirected to, and whether that was one of the user's own."""
        self._stores: set[tuple[str | None, int]] = set()
        self._given: dict[str, bool] = {}

    async def way_to(self, host: str, port: int, secure: bool) -> Way:
        named = self._named_at(host, port)
        ports = self._around.ports()
        if is_localhost(host) and not named and ports and port in ports.reachable:
            return Way(host, port, dial=functools.partial(ports.connect, port))
        if self._around.holds_key(host):
            raise Blocked("A connection was refused because the host's name holds the value of one of the keys.")
        addresses = self._names.known(host)
        self._refuse_the_hub(addresses, port)
        for registry in named:
            await self._ask_for_login(registry, addresses)
        registries, connect, facts = self._registries_at(host, port), self._connect(host, port), self._around.facts()
        download_only = is_download_only(connect, facts)
        # No stranger can point a shipped name elsewhere, and its server must prove the name before it gets a request.
        proven = download_only and secure and host in shipped.HOSTS and port in shipped.PORTS
        await self.approvals.require(connect if proven else self._leading_to(connect, addresses), facts)
        if not addresses:
            addresses = await self._resolve(connect, secure, download_only)
            self._refuse_the_hub(addresses, port)
            is_the_users = any(not each.asks for each in registries)
            located = self._leading_to(replace(connect, looked_up=True, own_registry=is_the_users), addresses)
            if located.private and not proven:
                await self.approvals.require(located, self._around.facts())
        public = () if proven else tuple(each for each in addresses if not kind_of(each))
        verified = all(each.verified for each in registries)
        return Way(host, port, public or addresses, download_only or bool(registries), verified)

    async def _ask_for_login(self, registry: OwnRegistry, addresses: tuple[str, ...]) -> None:
        """After a refusal, a host that needs no card is still reached, but with no credentials."""
        if self._is_allowed(registry):
            return
        plain, facts = Connect(registry.host, registry.port), self._around.facts()
        try:
            await self.approvals.require(
                self._leading_to(replace(plain, own_registry=True, lends=registry.asks), addresses), facts
            )
        except Blocked as refusal:
            if decide_connection(plain, self._around.mode, facts).ruling is not Ruling.ALLOW:
                raise
            self.note(str(refusal))
        else:
            self._around.allowed_logins.add((registry.host, registry.port, registry.asks))

    def _is_allowed(self, registry: OwnRegistry) -> bool:
        return not registry.asks or (registry.host, registry.port, registry.asks) in self._around.allowed_logins

    def _connect(self, host: str, port: int) -> Connect:
        connect = Connect(host, port, own_registry=bool(self._registries_at(host, port)))
        is_whole = self.approvals.has(connect)
        return replace(connect, redirected=True) if (host, port) in self._stores and not is_whole else connect

    async def passage(self, request: WebRequest) -> Passage:
        if downloads.carries_key(request, self._around.holds_key):
            raise Blocked(f"A request to {request.host} was refused because it holds the value of one of the keys.")
        registries, facts = self._registries_at(request.host, request.port), self._around.facts()
        connect = self._connect(request.host, request.port)
        by_own_registry = self._redirects.get((request.host, request.target))
        why = downloads.why_no_download(request, redirected=by_own_registry is not None)
        is_free = registries or by_own_registry or is_for_download(request.host, facts, request.path, request.port)
        if not (why or is_free):
            why = "is for a part of that site which is not listed"

        if why:
            await self.approvals.require(replace(connect, sends=f"{_shown(request)} {why}"), facts)
            return Passage(request.headers)
        passed, own = downloads.passed_headers(request), downloads.credentials_in(request)

        async def with_its_own() -> Passage:
            sends = f"{_shown(request)} was turned away without the command's own credentials"
            await self.approvals.require(replace(connect, sends=sends, only_credentials=True), self._around.facts())
            return Passage((*passed, *own))

        lent = next(filter(None, (registry.credentials(request) for registry in registries)), ())
        return Passage((*passed, *lent), with_its_own if own and not lent else None)

    async def allow_unread(self, way: Way) -> None:
        connect = self._connect(way.host, way.port)
        await self.approvals.require(
            replace(connect, sends=f"a connection to port {way.port} is not HTTP"), self._around.facts()
        )

    def while_allowed(self, way: Way) -> contextlib.AbstractContextManager[None]:
        return self._open_ways.while_allowed(way)

    def redirected(self, request: WebRequest, location: str) -> None:
        """A private registry often keeps its files on another host, and answers with a signed address there."""
        base = f"{'https' if request.secure else 'http'}://{authority(request.host, request.port)}{request.target}"
        is_own = bool(self._registries_at(request.host, request.port)) and request.host not in shipped.HOSTS
        with contextlib.suppress(ValueError):
            parts = urlsplit(urljoin(base, location))
            self._redirects[parts.hostname, parts.path + (f"?{parts.query}" if parts.query else "")] = is_own
            if is_own:
                self._stores.add((parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)))
        if len(self._redirects) > _MAX_REDIRECTS:
            del self._redirects[next(iter(self._redirects))]

    def note(self, text: str) -> None:
        self._notes.add(text)

    def _registries_at(self, host: str, port: int) -> list[OwnRegistry]:
        return list(filter(self._is_allowed, self._named_at(host, port)))

    def _named_at(self, host: str, port: int) -> list[OwnRegistry]:
        same: Callable[[str], bool] = is_localhost if is_localhost(host) else host.__eq__
        return [each for each in self._registries if same(each.host) and each.port == port]

    def _refuse_the_hub(self, addresses: tuple[str, ...], port: int) -> None:
        if is_the_hub(addresses, port, self._around.context):
            raise Blocked(f"Port {port} of this machine is the hub's own, which no command may reach.")

    async def _resolve(self, connect: Connect, secure: bool, listed: bool) -> tuple[str, ...]:
        if not self._upstream.proxy_for(connect.host, connect.port, secure):
            if addresses := await self._names.resolve(connect.host):
                return addresses
            raise Blocked(f"{connect.host} is allowed, but the name cannot be found.", 502)
        # Behind a proxy, often only that can look names up. What can be learnt here is still checked.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LOOKUP_BESIDE_A_PROXY_SECONDS):
                return () if listed else await self._names.resolve(connect.host)
        return ()

    def _leading_to(self, connect: Connect, addresses: tuple[str, ...]) -> Connect:
        """Of a name that has both kinds of address, only the public ones are used."""
        if not addresses or not all(map(kind_of, addresses)):
            return connect
        given = self._was_said(connect.host) or all(map(self._was_said, addresses))
        return replace(connect, private=tuple(sorted(addresses)), given=given)

    def _was_said(self, host: str) -> bool:
        """Whether the person wrote this host in a message. By `localhost` they may well mean the session's own."""
        if host not in self._given:
            journal = self._around.journal
            named = re.compile(rf"(?<![\w.-]){re.escape(host)}(?![\w-]|\.\w)", re.IGNORECASE)
            messages = (
                each for each in history(journal.log, journal.state.id, ["message"]) if isinstance(each, Message)
            )
            own = (each for each in messages if each.origin == "person" and not (each.untrusted or each.from_parent))
            self._given[host] = "." in host and not is_localhost(host) and any(named.search(m.text) for m in own)
        return self._given[host]


def _shown(request: WebRequest) -> str:
    return f"`{request.method[:20]} {request.path[:100]}`"
