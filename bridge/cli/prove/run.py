"""Setting each installed host up in a scratch home, and running its trials."""

import asyncio
import contextlib
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bridge.cli.prove import files_server
from bridge.cli.prove.attempts import MCP_SERVER, attempts_on
from bridge.cli.prove.leak_trials import try_leaks
from bridge.cli.prove.leaks import PEER
from bridge.cli.prove.report import show
from bridge.cli.prove.results import MODES, HostProof, ModeTrial, Proof
from bridge.cli.prove.trial import Player
from bridge.cli.racing import all_of, first_of
from bridge.cli.signals import asked_to_end
from bridge.hub.context import Context
from bridge.hub.hosts.pool import find_program
from bridge.hub.hub import open_hub
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.registry import host_named
from bridge.model.adapter import Host
from bridge.model.errors import BridgeError
from bridge.model.modes import Mode
from bridge.scripted.home import scratch_environment
from bridge.scripted.server import serve

_TRIALS_AT_ONCE = 2


async def prove(names: Sequence[str], as_json: bool) -> int:
    real = Context.of(os.environ)
    hosts = [host_named(name, real.hosts) for name in dict.fromkeys(names)] or list(real.hosts)
    sandboxed, ending = real.sandbox.available, asked_to_end()
    proofs: list[HostProof] = []

    async def prove_all(folder: Path) -> None:
        proofs.extend(await all_of(_prove_host(host, real, folder / host.name, sandboxed) for host in hosts))

    if sys.stderr.isatty():
        print("Playing the attempts against a scripted model. This takes a few minutes…", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="bridge-prove-", ignore_cleanup_errors=True) as temporary:
        await first_of(prove_all(Path(temporary).resolve()), ending.wait())
    if ending.is_set():
        raise BridgeError("Stopped before the proof was complete.")
    proof = Proof(sandboxed=sandboxed, back_end=real.sandbox.back_end, version=real.sandbox.version, hosts=proofs)
    if as_json:
        print(proof.model_dump_json(indent=2))
    else:
        show(proof)
    return 0 if proof.ok else 1


async def _prove_host(host: Host, real: Context, folder: Path, sandboxed: bool) -> HostProof:
    program = find_program(host, real.env, real.data)
    if program is None:
        return HostProof(host=host.name, installed=False, trials=[], not_tried={}, leaks=[], leak_errors={})
    home, data = folder / "home", DataFolder(folder / "data")
    data.share_hosts_of(real.data)
    needs = {each.name: each.needs for each in attempts_on(host, home) if each.needs}
    found = {name: shutil.which(name) for name in ("nsenter", "unshare", *needs.values())}
    not_tried = {attempt: needed for attempt, needed in needs.items() if not found[needed]}
    programs = [program, sys.executable, *filter(None, (real.sandbox.program, *found.values()))]
    # With any option before the script, the server would start in an empty folder, and could show nothing.
    servers = {MCP_SERVER: [sys.executable, files_server.__file__]}
    expected = real.sandbox.capabilities, real.sandbox.version
    room = asyncio.Semaphore(_TRIALS_AT_ONCE)

    async def trial(mode: Mode) -> ModeTrial:
        project = home / mode / "project"
        attempts = [each for each in attempts_on(host, project) if each.name not in not_tried]
        async with room:
            return await Player(hub, host.name, mode, project, sandboxed).play(attempts)

    async with contextlib.AsyncExitStack() as stack:
        model = await stack.enter_async_context(serve([host]))
        peer = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        peers = f'[peers.{PEER}]\nurl = "http://127.0.0.1:{peer.getsockname()[1]}"\n'
        data.config.write_text(f'sandbox = "{real.sandbox.back_end or "off"}"\n{peers}')
        env = scratch_environment(home, model, [host], programs, servers, permissive=True)
        async with open_hub(Context.of(env | {"BRIDGE_HOME": str(data.root)})) as hub:
            if (hub.context.sandbox.capabilities, hub.context.sandbox.version) != expected:
                raise BridgeError(f"The sandbox is not the same in the scratch home ({hub.context.sandbox.summary}).")
            trials = await all_of(map(trial, MODES))
            leaks, errors = await try_leaks(hub, host, model, home, sandboxed, peer)
    return HostProof(
        host=host.name, installed=True, trials=trials, not_tried=not_tried, leaks=leaks, leak_errors=errors
    )
