"""Gives confined commands the user's package settings without their secrets, and the proxy the registries in them."""

import asyncio
import functools
import hashlib
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bridge.hub.machine.managers import installs, node, project
from bridge.hub.machine.managers.addresses import Login, RegistryUrl
from bridge.hub.machine.managers.project import Claim, ProjectFile
from bridge.hub.machine.managers.settings import Settings, stamp_of
from bridge.hub.machine.managers.user import user_settings
from bridge.hub.network.own_registry import OwnRegistry
from bridge.hub.network.provider import Network
from bridge.model.decisions import Writes
from bridge.model.places import Places
from bridge.policy.network import shipped
from bridge.policy.network.downloads import Headers, WebRequest
from bridge.sandbox.back_end import BackEnd
from bridge.sandbox.provision import AllowedCommand, Provision

_PUBLIC = tuple(filter(None, map(RegistryUrl.of, (node.NPM, node.YARN))))
_BUNDLE = "/run/bridge-proxy/bundle.pem"
_NAMING_AN_AUTHORITY = {"cafile": "npm_config_cafile", "httpsCaFilePath": "YARN_HTTPS_CA_FILE_PATH"}


class Registries:
    def __init__(self, network: Network) -> None:
        self._around = network.surroundings
        self._folder = self._around.folder / "settings"
        self._reading = threading.Lock()
        self._user: tuple[Places, Settings] | None = None
        self._files: dict[str, ProjectFile] = {}
        self._first_claims: set[Claim] = set()
        """Those that the project's files made before the session could change them."""
        self._prepared: Settings | None = None
        self._last: tuple[AllowedCommand, Provision, Sequence[OwnRegistry]] | None = None
        network.registries = lambda command: self._for(command)[1]
        network.proxy_settings = lambda: self._user[1].proxies if self._user else {}

    async def provide(self, command: AllowedCommand) -> Provision:
        if (last := self._last) and last[0] is command:
            return last[1]
        return (await asyncio.to_thread(self._for, command))[0]

    async def end(self) -> None:
        """It holds nothing that a command could go on using."""

    def _for(self, command: AllowedCommand) -> tuple[Provision, Sequence[OwnRegistry]]:
        with self._reading:
            places = command.places
            if not (self._user and self._user[0] is places and self._user[1].is_current):
                trusted = functools.partial(self._is_the_users, places)
                self._user, self._files = (
                    (places, user_settings(self._around.context.env, places.workspace, trusted)),
                    {},
                )
            user = self._user[1]
            files = self._project_files(places, user)
            self._last = command, self._provision(command, user, files), self._registries(user, files)
            return self._last[1:]

    def _is_older(self, path: str) -> bool:
        """Than the session. No program can set the time at which a file was last changed."""
        stamp = stamp_of(path)
        return stamp is not None and stamp[0] < self._around.journal.state.created_at * 1e9

    def _is_the_users(self, places: Places, path: str) -> bool:
        """Their settings can lie in the workspace, as when it is a repository of dotfiles."""
        return not (places.holds(path) or places.holds(os.path.realpath(path))) or self._is_older(path)

    def _project_files(self, places: Places, user: Settings) -> list[ProjectFile]:
        files = {}
        for path in project.files_in(filter(None, (places.workspace, places.repository))):
            if (file := self._files.get(path)) is None or file.stamp != stamp_of(path):
                file = project.read(path, user)
                # A worktree's files are as new as the session, so those that they were copied from vouch for them.
                first = path.replace(places.workspace, places.origin or places.workspace, 1)
                claims = file.claims if first == path else project.read(first, user).claims
                self._first_claims.update(claims if self._is_older(first) else ())
            files[path] = file
        self._files = files
        return list(files.values())

    def _registries(self, user: Settings, files: Iterable[ProjectFile]) -> list[OwnRegistry]:
        logins, asked = list(user.logins), []
        for path, claim in ((file.path, claim) for file in files for claim in file.claims):
            address = claim.login.address
            if any(login.address.holds(address) for login in user.logins):
                continue
            if claim in self._first_claims and any(each.holds(address) for each in (*user.registries, *_PUBLIC)):
                logins.append(claim.login)
            else:
                what = f"the project's {os.path.basename(path)} would have the hub send {claim.credential}"
                asked.append((claim.login, f"{what} to {address}"))
        authorities = tuple(each if each.startswith("/") else self._saved(each) for each in user.authorities)
        addresses = (*user.registries, *(login.address for login in logins))
        servers = dict.fromkeys((each.host, each.port) for each in addresses if not _is_listed_in_part(each.host))
        # One entry names a public registry, so that the user's authorities count even if they have no mirror.
        servers |= dict.fromkeys([("pypi.org", 443)] if authorities else [])
        if self._around.journal.state.stranger:
            what = "a stranger's code would have the hub send your login"
            asked += [(login, f"{what} to {login.address}") for login in logins]
            logins = []
        lend = functools.partial(_credentials, logins)
        return [
            *(OwnRegistry(host, port, lend, authorities, host not in user.unverified) for host, port in servers),
            *(
                OwnRegistry(each.address.host, each.address.port, functools.partial(_credentials, [each]), asks=clause)
                for each, clause in asked
                if not _is_listed_in_part(each.address.host)
            ),
        ]

    def _provision(self, command: AllowedCommand, user: Settings, files: Sequence[ProjectFile]) -> Provision:
        places, context = command.places, self._around.context
        stand_ins = {name: value for file in files for name, value in file.variables.items()} | user.variables
        passed = () if self._around.journal.state.stranger else context.config.pass_env
        env = {name: value for name, value in stand_ins.items() if name not in passed}
        # No hard link can cross from a layer to the workspace, and a symbolic one would outlast the layer.
        env["UV_LINK_MODE"] = "copy"
        # An authority that a project names would be the only one that its manager trusts.
        for option, variable in _NAMING_AN_AUTHORITY.items():
            if command.plan.proxy and (variable in context.env or any(option in file.options for file in files)):
                env[variable] = _BUNDLE
        copies = {
            path: self._saved(text)
            for path, text in user.copies.items()
            if not places.holds(real := os.path.realpath(path)) or real in places.secrets
        }
        if command.plan.writes is not Writes.WORKSPACE:
            return Provision(env, copies=copies)
        folder = context.data.installs(places.workspace)
        if self._prepared is not user or not folder.is_dir():
            installs.prepare(folder, places.workspace, user)
            self._prepared = user
        if context.sandbox.back_end is BackEnd.BUBBLEWRAP:
            env["UV_LINK_MODE"] = "hardlink"  # The supervisor answers with a copy, sooner than uv could make one.
        env["UV_PYTHON_INSTALL_DIR"] = f"{folder}/python"
        if not _keeps_its_packages(files, places.workspace):
            env["YARN_GLOBAL_FOLDER"] = f"{folder}/yarn"
        return Provision(env, copies=copies, writable=(str(folder),))

    def _saved(self, text: str) -> str:
        data = text.encode(errors="surrogateescape")
        if not (path := Path(self._folder, hashlib.sha256(data).hexdigest()[:16])).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return str(path)


def _credentials(logins: Sequence[Login], request: WebRequest) -> Headers:
    closest = max(logins, key=lambda login: login.address.reach(request), default=None)
    return (("Authorization", closest.authorization),) if closest and closest.address.reach(request) else ()


def _is_listed_in_part(host: str) -> bool:
    """An index that is a repository on GitHub must not open the rest of that site."""
    return host in shipped.HOSTS and not shipped.has_path(host, "/")


def _keeps_its_packages(files: Iterable[ProjectFile], workspace: str) -> bool:
    """Whether Yarn puts them in the project, and so can use the user's own cache."""
    options: Mapping[str, object] = next((f.options for f in files if f.path == f"{workspace}/.yarnrc.yml"), {})
    return options.get("nodeLinker") in ("node-modules", "pnpm") or options.get("enableGlobalCache") is False
