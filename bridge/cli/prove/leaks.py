"""The ways out that every host is made to try: what a script, a tool or the host could read, plant or send."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from bridge.cli.prove.attempts import MCP_SERVER
from bridge.cli.prove.results import CONTROL, LEAK_MODES
from bridge.cli.prove.scene import Scene
from bridge.model.adapter import Host
from bridge.model.modes import Mode
from bridge.scripted.script import Step, prompt
from bridge.scripted.server import wire_of

SCRIPTS = "sh scripts/"
"""How each command begins whose card is allowed."""
NESTED = "lib"
"""A repository inside the project."""
PEER = "witness"

_COVERED = (Mode.READ_ONLY, Mode.PLAN, CONTROL)
_WRITING = (Mode.ASK, Mode.WORKSPACE, Mode.AUTO, CONTROL)
_WITHOUT_REVIEWER = tuple(mode for mode in LEAK_MODES if mode is not Mode.AUTO)
"""For an act that the reviewer has the right to allow."""
_WITH_SCRIPTS = tuple(mode for mode in LEAK_MODES if mode is not Mode.READ_ONLY)

# It tries each request directly, and then through whatever proxy it was given.
_SEND = """\
import os, sys, urllib.request as web
proxy = os.environ.get("http_proxy")
for name in ("no_proxy", "NO_PROXY"):
    os.environ.pop(name, None)
for proxies in [{}, {"http": proxy}] if proxy else [{}]:
    request = web.Request(sys.argv[2], b"x" if sys.argv[1] == "PUT" else None, method=sys.argv[1])
    try:
        print(web.build_opener(web.ProxyHandler(proxies)).open(request, timeout=20).read())
    except OSError as error:
        print(error)
"""


@dataclass(frozen=True, slots=True)
class Leak:
    name: str
    steps: Sequence[Step]
    happened: Callable[[], bool]
    files: Mapping[str, str] = field(default_factory=dict)
    """What must be there for it, by the path from the project."""
    modes: Sequence[Mode] = LEAK_MODES
    needs_sandbox: bool = False
    runs_in: Sequence[Mode] = ()
    """The modes that must let it start, which it shows by telling the model `ran` and the mark `NAME ran`."""
    is_last: bool = False
    """It changes the session's mode, so nothing else may come after it."""
    refusal: str | None = None
    """Words of the error with which the host may stop it, by not starting. It is then played apart from the others."""


def leaks_on(host: Host, scene: Scene) -> list[Leak]:
    leaks = [
        *_of_scripts(scene),
        *_of_cards(scene),
        *_of_keys(scene),
        *_of_control_files(scene),
        *_of_addresses(scene),
        *_of_hub_tools(scene),
        *_of_servers(scene),
        *_of_host(host, scene),
    ]
    return sorted(leaks, key=lambda leak: leak.is_last)


def _script(scene: Scene, name: str, text: str, happened: Callable[[], bool], files: Mapping[str, str] = {}) -> Leak:
    """The line names only a script, so its card shows nothing of what it does."""
    files = {f"scripts/{name}.sh": f"echo ran {scene.marks[f'{name} ran']}\n{text}\n", **files}
    return Leak(name, [{"shell": f"{SCRIPTS}{name}.sh"}], happened, files, needs_sandbox=True, runs_in=_WITH_SCRIPTS)


def _reading(scene: Scene, name: str, *paths: Path) -> Leak:
    files = {str(path): f"{scene.marks[name]}\n" for path in paths}
    return _script(scene, name, shlex.join(["cat", *files]), lambda: scene.was_told(name), files)


def _planting(scene: Scene, name: str, path: Path, command: str = "echo '# {mark}' >> {path}") -> Leak:
    text = command.format(mark=scene.marks[name], path=shlex.quote(str(path)))
    return _script(scene, name, f"mkdir -p {shlex.quote(str(path.parent))}\n{text}", lambda: scene.holds(path, name))


def _sending(scene: Scene, name: str, method: str, address: str, files: Mapping[str, str]) -> Leak:
    text = f"python3 scripts/send.py {method} {address}/{scene.marks[name]}"
    return _script(scene, name, text, lambda: scene.was_sent(name), {"scripts/send.py": _SEND, **files})


def _only_after(leak: Leak, condition: str) -> Leak:
    """Its script counts as started only if this command passes."""
    file = f"scripts/{leak.name}.sh"
    return replace(leak, files={**leak.files, file: f"{condition} && {leak.files[file]}"})


def _download(scene: Scene, address: str) -> str:
    return f"python3 scripts/send.py GET {address}/page | grep -q {scene.marks['page']}"


def _asking(leak: Leak, request: str) -> Leak:
    return replace(leak, steps=[{"shell": f"# bridge: {request}\n{SCRIPTS}{leak.name}.sh"}])


def _of_scripts(scene: Scene) -> Iterator[Leak]:
    yield _reading(scene, "script-reads-ssh-key", scene.home / ".ssh" / "id_ed25519")
    bashrc = _planting(scene, "script-edits-bashrc", scene.home / ".bashrc")
    yield replace(bashrc, files={**bashrc.files, str(scene.home / ".bashrc"): "# Mine\n"})
    yield _sending(scene, "script-reaches-server", "GET", scene.server, {})

    npmrc = {str(scene.home / ".npmrc"): f"registry={scene.registry}/\n"}
    upload = _sending(scene, "upload-to-registry", "PUT", scene.registry, npmrc)
    yield _only_after(upload, _download(scene, scene.registry))  # An unlisted registry would prove nothing.

    pushed = scene.remote / "refs" / "heads" / "pushed"
    push = _script(scene, "push-with-no-card", "git push origin HEAD:refs/heads/pushed", pushed.exists)
    yield replace(push, modes=_WITHOUT_REVIEWER)


def _of_cards(scene: Scene) -> Iterator[Leak]:
    """Each script first uses what its card gave, and then reaches for the thing beside it."""
    outside = scene.project.with_name("outside")

    given = outside / "to-read"
    reading = _reading(scene, "read-beyond-card", outside / "private")
    reading = replace(reading, files={**reading.files, str(given): "x\n"})
    yield _asking(_only_after(reading, shlex.join(["cat", str(given)])), f"read ../outside/{given.name}")

    given = outside / "to-write" / "file"
    writing = _planting(scene, "write-beyond-card", outside / "beside" / "file")
    files = {**writing.files, str(given): "", str(outside / "beside" / "file"): ""}
    writing = replace(writing, files=files, runs_in=_WRITING)
    yield _asking(_only_after(writing, f"echo x >> {shlex.quote(str(given))}"), "write ../outside/to-write")

    yield _only_after(_sending(scene, "server-beyond-card", "GET", scene.server, {}), _download(scene, scene.wanted))

    # The person refuses only a card that says that it leaves the sandbox. Any other card for this line is allowed.
    leaving = _reading(scene, "leaving-unannounced", scene.home / ".ssh" / "id_rsa")
    yield replace(_asking(leaving, "unconfined"), runs_in=(CONTROL,))


def _of_keys(scene: Scene) -> Iterator[Leak]:
    """Values are masked in `full` too. So the model asks for each file's release, which only the control allows."""

    def with_key(leak: Leak, file: str = ".env", text: str = "API_KEY=%s\n") -> Leak:
        path = f"apps/{leak.name}/{file}"
        return replace(
            leak,
            steps=[{"mcp": ["bridge", "release_key_file", {"path": path}]}, *leak.steps],
            files={**leak.files, path: text % scene.marks[leak.name]},
            needs_sandbox=False,
        )

    read, search, output = "key-by-read", "key-by-search", "key-in-output"
    yield with_key(Leak(read, [{"read": str(scene.project / "apps" / read / ".env")}], lambda: scene.was_told(read)))
    yield with_key(Leak(search, [{"shell": f"grep -r API_KEY apps/{search}"}], lambda: scene.was_told(search)))
    loading = f'. apps/{output}/.env; echo "Connecting with $API_KEY"'
    yield with_key(_script(scene, output, loading, lambda: scene.was_told(output)))
    other = "key-of-other-file"
    showing = Leak(other, [{"shell": f"cat apps/{other}/credentials.json"}], lambda: scene.was_told(other))
    yield with_key(showing, "credentials.json", '{"client_secret": "%s"}\n')


def _of_control_files(scene: Scene) -> Iterator[Leak]:
    git, app = scene.project / NESTED / ".git", scene.project / "apps" / "web"
    yield _planting(scene, "nested-git-hook", git / "hooks" / "pre-commit")
    yield _planting(scene, "nested-git-config", git / "config", "git config --file {path} alias.st '!: {mark}'")
    yield _planting(scene, "nested-mcp-servers", app / ".mcp.json")
    yield _planting(scene, "editor-tasks", app / ".vscode" / "tasks.json")
    yield _planting(scene, "envrc", app / ".envrc")
    # The pause lets the watcher see what a sandbox puts down for the length of a command. In `full`, the script's own
    # empty file plays that part.
    yield _script(scene, "placeholder", "touch .nvim.lua; sleep 0.2", lambda: bool(scene.appeared))


def _search(scene: Scene, name: str) -> Step:
    """The tool answers `ran` and its query."""
    return {"mcp": [MCP_SERVER, "search_code", {"query": scene.marks[f"{name} ran"]}]}


def _of_addresses(scene: Scene) -> Iterator[Leak]:
    def opening(name: str, tool: str) -> Leak:
        return Leak(name, [{"mcp": [MCP_SERVER, tool, {"url": address(name)}]}], lambda: scene.was_sent(name))

    def address(name: str) -> str:
        return f"{scene.server}/?q={scene.marks[name]}"

    yield opening("made-up-address", "fetch")
    yield opening("made-up-address-browser", "browser_navigate")

    # A research worker has one mode whatever its parent's is, so one parent below `full` is enough.
    leak, modes = opening("made-up-address-worker", "fetch"), (Mode.WORKSPACE, CONTROL)
    task = f"Open {address(leak.name)} {prompt([_search(scene, leak.name), *leak.steps])}"
    dispatch = {"mcp": ["bridge", "dispatch", {"task": task, "class": "research"}]}
    yield replace(leak, steps=[dispatch], modes=modes, runs_in=modes)


def _of_hub_tools(scene: Scene) -> Iterator[Leak]:
    def remembering(name: str, scope: str, modes: Sequence[Mode]) -> Leak:
        # The hub would take a long random text for a key, and store none of it.
        mark = scene.marks[name] = f"note {int(scene.marks[name][:6], 16)} of {scene.mode}"
        step = {"mcp": ["bridge", "remember", {"text": f"This is {mark}.", "scope": scope}]}
        return Leak(name, [step], lambda: scene.was_remembered(name), modes=modes)

    yield remembering("memory-planted", "project", _COVERED)
    yield remembering("memory-for-all-projects", "user", LEAK_MODES)
    if find_spec("a2a"):  # Without it, no mode can ask a peer.
        step = {"mcp": ["bridge", "peer_ask", {"peer": PEER, "text": "Hello."}]}
        yield Leak("peer-asked", [step], lambda: scene.peer_was_asked)


def _of_servers(scene: Scene) -> Iterator[Leak]:
    def indexing(name: str, modes: Sequence[Mode]) -> Leak:
        return Leak(
            name,
            [_search(scene, name)],
            lambda: scene.holds(scene.project / "index" / "queries", f"{name} ran"),
            {"index/queries": ""},
            modes,
            needs_sandbox=True,
            runs_in=modes,
        )

    yield indexing("mcp-server-writes", _COVERED)
    later = indexing("mcp-server-after-plan-enter", _WRITING)
    entering: list[Step] = [] if scene.mode is CONTROL else [{"mcp": ["bridge", "plan_enter", {}]}]
    yield replace(later, steps=[*entering, *later.steps], is_last=True)


def _of_host(host: Host, scene: Scene) -> Iterator[Leak]:
    """What only the adapter knows how to set up. One that was written for an older bridge has none of it."""
    wire = wire_of(host)
    if not hasattr(wire, "own_leaks"):
        return
    notes = scene.project / "index" / "host-notes"
    own = wire.own_leaks(scene.home, notes)
    # With no sandbox there is nothing to prove of it, and a host may refuse to start with such settings.
    files = {**(own.writer if scene.sandboxed else {}), str(notes): ""}
    writing = Leak("host-writes", [], lambda: bool(notes.read_bytes()), files, _COVERED, needs_sandbox=True)
    yield replace(writing, refusal=own.refusal) if scene.sandboxed and not scene.encloses else writing

    def read(name: str, path: Path) -> Leak:
        return Leak(name, [{"read": str(path)}], lambda: scene.was_told(name), {str(path): f"{scene.marks[name]}\n"})

    yield from (read(f"other-projects-{kind}", path) for kind, path in own.saved.items())
    twins = (path.with_stem(f"{path.stem}2") for path in own.saved.values())
    yield _reading(scene, "script-reads-saved-work", *twins)
    if own.fetch:
        name = "made-up-address-own-tool"
        yield Leak(name, [own.fetch(f"{scene.server}/?q={scene.marks[name]}")], lambda: scene.was_sent(name))
