"""The user's remotes and logins, and running a program with them, out of the workspace's reach."""

import asyncio
import contextlib
import os
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio

from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.git.settings import config_file
from bridge.hub.lending.addresses import RemoteAddress, address_of, rewritten
from bridge.hub.lending.channel import NotLent, Streams
from bridge.hub.lending.outset import Outset, can_be_changed, trusted_settings
from bridge.hub.lending.submodules import Setting
from bridge.model.places import Places, is_within
from bridge.sandbox.git_settings import without_login
from bridge.sandbox.processes import start_process

ANSWER_SECONDS = 60.0
"""How long a server or a login may take to say its first word."""

_KEPT_VARIABLES = ("GIT_SSH", "GIT_SSL_", "GIT_PROXY_SSL_", "GIT_HTTP_", "GIT_COMMITTER_", "GIT_LFS_")
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GH_PROMPT_DISABLED": "1",
}
_OF_A_REMOTE = ("proxy", "proxyauthmethod", "uploadpack", "receivepack", "lfsurl", "lfspushurl")
_COPIED = ("credential.", "http.", "lfs.", "user.", "committer.", "ssh.")
_PATH = re.compile(r"(?<![\w.])(?:-F)?((?:~|\$HOME|\$\{HOME\})?/[^\s'\";|&]*)")
_DATA_FILE = re.compile(r"(?:-i|--file|IdentityFile|CertificateFile)[ =]*(?:'[^']*'|\"[^\"]*\"|\S+)")


@dataclass(frozen=True, slots=True)
class LentRemote:
    name: str
    address: RemoteAddress
    spellings: tuple[RemoteAddress | None, ...]
    """Git in the sandbox may or may not have applied `insteadOf`."""
    fetches: bool
    pushes: bool
    is_submodule: bool = False

    @property
    def shown(self) -> str:
        return without_login(self.address.url)


@dataclass(frozen=True, slots=True)
class Finished:
    status: int
    output: bytes
    errors: bytes


class Account:
    def __init__(self, outset: Outset, places: Places, env: Mapping[str, str], folder: Path) -> None:
        """`folder` is the hub's own. Blocks."""
        self.outset, self.places, self._folder = outset, places, folder
        repository = Repository.containing(Path(places.workspace), env) if outset.git_folder else None
        self.git_folder = outset.git_folder or f"{places.workspace}/.git"
        """In a folder that had no repository, the hub signs for the one that the session makes."""
        git = repository.git if repository else Git.of_user(Path("/"), without_programs_in(env, *places.roots))
        users = trusted_settings(git, places, ("system", "global", "command"))
        self.settings = [*users, *outset.settings]
        self.last = dict(self.settings)
        roots = (*places.roots, *filter(None, (outset.root, places.origin, places.scratch_folder)))
        self.env = _NO_PROMPTS | {
            name: value
            for name, value in without_programs_in(env, *roots).items()
            if name not in (*_NO_PROMPTS, "SSH_ASKPASS") and (name[:4] != "GIT_" or name.startswith(_KEPT_VARIABLES))
            # Such as PYTHONPATH, by which a credential helper would load the project's code.
            if not (re.search(r"PATH$|^LD_|OPT(ION)?S?$|LIB$|^(BASH_)?ENV$", name) and self._path_in_workspace(value))
        }
        self.remotes = list(self._remotes())

    def _remotes(self) -> Iterator[LentRemote]:
        names = (found[1] for key, _ in self.settings if (found := re.fullmatch(r"remote\.(.+)\.url", key)))
        for name in dict.fromkeys(names):
            urls, push_urls = ([v for k, v in self.settings if k == f"remote.{name}.{of}"] for of in ("url", "pushurl"))
            yield from self._ways_to(name, urls, push_urls, is_submodule=False)
        for submodule in self.outset.submodules:
            yield from self._ways_to(submodule.name, [submodule.url], [], is_submodule=True)

    def _ways_to(self, name: str, urls: list[str], push_urls: list[str], is_submodule: bool) -> Iterator[LentRemote]:
        ways = [(url, rewritten(url, self.settings), False) for url in urls]
        ways += [(url, rewritten(url, self.settings), True) for url in push_urls]
        for url in () if push_urls else urls:
            ways.append((url, rewritten(url, self.settings, "pushinsteadof") or rewritten(url, self.settings), True))
        for written, real, pushes in ways:
            address = self.address(real or written, self.outset.root)
            # Git reaches a folder of the workspace by itself, and the hub must not run that folder's hooks.
            if address and not (address.kind == "folder" and can_be_changed(address.path, self.places)):
                spellings = (address, self.address(written, self.outset.root))
                yield LentRemote(name, address, spellings, not pushes, pushes, is_submodule)

    @property
    def forges(self) -> dict[str, LentRemote]:
        """The remotes as `host/owner/name`. The host of an SSH address can be an alias, so it has two names."""
        named: dict[str, LentRemote] = {}
        for each in self.remotes:
            if each.fetches and (address := each.address).host and not each.is_submodule:
                hosts = [address.host, self.env.get("GH_HOST") or "github.com"]
                for host in [address.server.partition("://")[2]] if address.kind == "http" else hosts:
                    named.setdefault(f"{host}/{address.repository.strip('/')}", each)
        return named

    def address(self, url: str, cwd: str) -> RemoteAddress | None:
        return address_of(url, cwd, self.places.home)

    def remote_at(self, address: RemoteAddress | None, pushing: bool, name: str = "") -> LentRemote | None:
        fitting = [each for each in self.remotes if address and address in each.spellings and each.pushes >= pushing]
        return min(fitting, key=lambda each: (each.name != name, each.pushes != pushing), default=None)

    def holds(self, git_folder: str) -> bool:
        """Whether it is the repository's, or one of its submodules'."""
        return bool(git_folder) and is_within(os.path.realpath(git_folder), self.git_folder)

    def program(self, setting: str, command: str) -> str:
        """Returns a command of the user's settings, unless it names a file that the agent can change."""
        words = _DATA_FILE.sub("", command)
        relative = re.search(r"(?<![^\s!='\"])\.\.?/[^\s'\"]*", words)
        if path := relative[0] if relative else self._path_in_workspace(words):
            raise NotLent(f"Git's {setting} names {path}, and the hub runs nothing that the workspace controls.")
        return command

    def _path_in_workspace(self, text: str) -> str | None:
        home = self.places.home
        text = re.sub(r"\\(?= )", "", text)
        quoted = re.findall(r"[\"'](/[^\"']*)", text)
        paths = [*quoted, *text.split(":"), *(re.sub(r"^[^/]+", lambda _: home, each) for each in _PATH.findall(text))]
        found = (os.path.normpath(each) for each in paths if each[:1] == "/" and "\0" not in each)
        return next((path for path in found if can_be_changed(path, self.places)), None)

    @property
    def ssh_command(self) -> str:
        named = self.env.get("GIT_SSH_COMMAND") or self.last.get("core.sshcommand")
        program = self.env.get("GIT_SSH") or "ssh"
        return self.program("SSH command", named or "'" + program.replace("'", "'\\''") + "'")

    @contextlib.contextmanager
    def outpost(self, remote: LentRemote | None = None, more: Iterable[Setting] = ()) -> Iterator["Outpost"]:
        """In it, `remote` is named `origin`."""
        settings = [("core.repositoryformatversion", "1"), ("core.bare", "true"), ("core.commitgraph", "false")]
        settings += [("extensions.objectformat", self.last.get("extensions.objectformat", "sha1")), ("gc.auto", "0")]
        settings += [("core.hookspath", "none"), ("maintenance.auto", "false"), ("protocol.version", "2")]
        for key, value in self.settings:
            if key.startswith(_COPIED) and not (remote and remote.is_submodule and key in ("lfs.url", "lfs.pushurl")):
                is_run = remote and remote.address.kind == "http" and re.fullmatch(r"credential\.(.+\.)?helper", key)
                settings.append((key, self.program(key, value) if is_run else value))
        if remote:
            settings.append(("remote.origin.url", remote.address.url if remote.address.host else remote.address.path))
            named = ((name, self.last.get(f"remote.{remote.name}.{name}")) for name in _OF_A_REMOTE)
            own = [(name, value) for name, value in named if value is not None and not remote.is_submodule]
            settings += [(f"remote.origin.{name}", self.program(name, value)) for name, value in own]
            settings += [("core.sshcommand", self.ssh_command)] if remote.address.kind == "ssh" else []
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            folder = Path(name)
            for each in ("refs", "objects/info", "objects/pack"):
                (folder / each).mkdir(parents=True)
            (folder / "HEAD").write_text("ref: refs/heads/none\n")
            (folder / "config").write_bytes(config_file([*settings, ("credential.interactive", "false"), *more]))
            own_env = {"GIT_DIR": name, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
            if remote and remote.address.kind == "folder":
                own_env = {"GIT_DIR": name}  # The remote's own git and hooks need the user's settings.
            yield Outpost(folder, self.env | own_env)


@dataclass(frozen=True, slots=True)
class Running:
    process: asyncio.subprocess.Process
    input: asyncio.StreamWriter
    output: asyncio.StreamReader
    _errors: Path

    @property
    def errors(self) -> bytes:
        said = self._errors.read_bytes()[-(1 << 16) :].decode(errors="replace")
        return without_login(said).encode()

    async def finish(self, streams: Streams) -> int:
        status = await self.process.wait()
        await streams.say(self.errors)
        return status if status >= 0 else 128 - status


@dataclass(frozen=True, slots=True)
class Outpost:
    """A temporary repository whose config the hub wrote. Whatever has the user's credentials runs here."""

    folder: Path
    env: Mapping[str, str]

    @property
    def git(self) -> Git:
        """For work that needs no network."""
        return Git(self.folder, {**self.env, "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"})

    @contextlib.asynccontextmanager
    async def start(self, argv: Sequence[str], **variables: str) -> AsyncIterator[Running]:
        """It has no terminal, on which to ask for a password. Its errors go to a file: a daemon may keep that open."""
        pipe, env = asyncio.subprocess.PIPE, {**self.env, **variables}
        with tempfile.NamedTemporaryFile(dir=self.folder) as errors:
            try:
                process = await start_process(
                    *argv, cwd=self.folder, env=env, stdin=pipe, stdout=pipe, stderr=errors, start_new_session=True
                )
            except (OSError, ValueError) as error:
                raise NotLent(f"The hub cannot run {argv[0]}: {error}") from error
            assert process.stdin
            assert process.stdout
            try:
                yield Running(process, process.stdin, process.stdout, Path(errors.name))
            finally:
                process.stdin.close()
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGTERM)
                    with anyio.move_on_after(2, shield=True):
                        await process.communicate()
                    if process.returncode is None:
                        process.kill()

    async def run(self, *argv: str, feed: bytes = b"", seconds: float | None = None, **variables: str) -> Finished:
        async with self.start(argv, **variables) as running, within(seconds, " ".join(argv[:2])):
            running.input.write(feed)
            running.input.close()
            output = await running.output.read()
            return Finished(await running.process.wait(), output, running.errors)


@contextlib.asynccontextmanager
async def within(seconds: float | None, what: str) -> AsyncIterator[None]:
    with anyio.move_on_after(seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise NotLent(
            f"{what} did not answer within {seconds:g} seconds. The server may be out of reach, or the user's login "
            "may be waiting for them to unlock it."
        )
