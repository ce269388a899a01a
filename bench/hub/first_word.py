"""What checkpoints cost a turn in a large project. `read-only` takes none, so it is the control for the first word."""

import json
import subprocess
import time

from bench.hub.figures import median, report, spread
from bench.hub.hosts import delays_of, through_hub
from bridge.scripted import script
from tests.support.cli import served
from tests.support.real import machine_in

SIZES, IGNORED, ROUNDS = (5_000, 50_000), 100_000, 7
HOST = "claude"


def _fill(folder, count):
    for number in range(count):
        if number % 50 == 0:
            (part := folder / f"part{number // 50}").mkdir(parents=True)
        (part / f"file{number}.js").write_text(f"export const value = {number};\n" * 20)


def make_project(folder, files, env, ignored=IGNORED):
    _fill(folder / "src", files)
    _fill(folder / "node_modules", ignored)
    (folder / ".gitignore").write_text("node_modules/\n")
    identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "-c", "gc.auto=0")
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "First"]):
        subprocess.run(["git", *arguments], cwd=folder, env=env, check=True)


async def _turn(api, session, steps):
    """Returns, for each type of event, the milliseconds from the message to the first of them."""
    firsts = {}
    async with api.http.ws_connect(f"{api.url}/api/stream?session={session.id}") as socket:
        began = time.perf_counter()
        await session.send(script.prompt(steps))
        while "turn.ended" not in firsts:
            firsts.setdefault(json.loads(await socket.receive_str())["type"], 1000 * (time.perf_counter() - began))
    return firsts


async def measure(folder):
    for files in SIZES:
        (project := folder / str(files) / "project").mkdir(parents=True)
        async with machine_in(project.parent, files_server=False, short_lived=False) as machine:
            make_project(project, files, machine.env)
            async with served(machine.env) as api:
                await _compare(api, project, f"{files:,} files")


async def _compare(api, project, name):
    words = {"read-only": [], "workspace": []}
    for _ in range(ROUNDS):
        for mode, times in words.items():
            session = await api.session(HOST, project, mode)
            times.append((await _turn(api, session, [{"say": "Hello."}]))["text.delta"])
            await session.stop(release=True)
    with_them, without = median(words["workspace"]), median(words["read-only"])
    report(f"{name}: first word of a new session", f"{with_them:.0f} ms against {without:.0f} ms in read-only")
    async with through_hub(api, HOST, project) as turn:  # The folder's first checkpoint begins two seconds into this.
        report(f"{name}: model to client, while it is first stored", spread((await delays_of(turn))[500:]))
    session, waits = await api.session(HOST, project, "workspace"), []
    for number in range(ROUNDS + 1):
        firsts = await _turn(api, session, [{"shell": f"echo {number} > note{number}"}])
        waits.append(firsts["decision"] - firsts["tool.started"])
    report(f"{name}: a turn's first write at the gate", f"{median(waits[1:]):.0f} ms")
