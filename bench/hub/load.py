"""The gate and the stream under load."""

import asyncio
import contextlib
import json
import re
import sys
import time

import aiohttp
import psutil

from bench.hub.figures import median, report, spread, timed
from tests.support.api import TOKEN, Api

SESSIONS, RATE, CLIENTS, SECONDS = 200, 50, 5, 15
DECISIONS = 100
_STAMP = re.compile(rb'"text":"@(\d+\.\d+) "')


@contextlib.asynccontextmanager
async def light_hub(folder, sandbox="auto"):
    command = (sys.executable, "-m", "bench.hub.light", folder, sandbox)
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        port = int(await process.stdout.readline())
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as http:
            api = Api(http, f"http://127.0.0.1:{port}")
            api.port, api.process = port, psutil.Process(process.pid)
            yield api
    finally:
        process.terminate()
        await process.wait()


async def gate(folder):
    """For a command in the sandbox, the answer also waits for its mounts to be worked out."""
    reading = ("shell", "git log --oneline | head -5 && grep -n total cart.py")
    await _gate(
        folder / "off", {"a file read": ("read", "cart.py"), "an edit": ("edit", "cart.py"), "a command": reading}
    )
    sandboxed = {"a reading command, with its sandbox": reading, "a test run, with its sandbox": ("shell", "pytest -q")}
    await _gate(folder / "auto", sandboxed)


async def _gate(folder, calls):
    (project := folder / "project").mkdir(parents=True)
    (project / "cart.py").write_text("total = 0\n" * 300)
    connected = asyncio.Queue()
    server = await asyncio.start_unix_server(lambda *ends: connected.put_nowait(ends), folder / "gate")
    async with server, light_hub(folder, sandbox=folder.name) as api:
        await (await api.session("fake", project, "workspace")).send(json.dumps({"socket": str(folder / "gate")}))
        reader, writer = await connected.get()
        for name, call in calls.items():
            times = []
            for number in range(DECISIONS):
                await asyncio.sleep(0.005)
                with timed(times):
                    writer.write(json.dumps([f"{name} {number}", *call]).encode() + b"\n")
                    allowed, reason = json.loads(await reader.readline())
                assert allowed, reason
            report(f"gate: {name}", f"{median(times):.1f} ms")
        writer.close()


class _Client(asyncio.Protocol):
    """Reads frames without unpacking them, so that five clients leave the hub its share of two cores."""

    def __init__(self):
        self.chunks = []

    def connection_made(self, transport):
        headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        key = "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
        transport.write(f"GET /api/stream HTTP/1.1\r\n{headers}{key}\r\n".encode())

    def data_received(self, data):
        self.chunks.append((time.time(), data))

    def delays(self):
        rest = b""
        for arrived, data in self.chunks:
            whole, _, rest = (rest + data).rpartition(b"}")
            yield from (1000 * (arrived - float(due)) for due in _STAMP.findall(whole))


async def _all_idle(api):
    while any(each["in_turn"] for each in (await api.ok("GET", "sessions"))["sessions"]):
        await asyncio.sleep(0.5)


async def streams(folder):
    async with light_hub(folder) as api:
        sessions = [await api.session("fake", folder) for _ in range(SESSIONS)]
        for session in sessions:  # A first turn opens the host, which is not what this measures.
            await session.send(json.dumps({"begin": 0, "count": 0, "gap": 0}))
        await _all_idle(api)
        connect = asyncio.get_running_loop().create_connection
        clients = [await connect(_Client, "127.0.0.1", api.port) for _ in range(CLIENTS)]
        begin = time.time() + 5
        for number, session in enumerate(sessions):
            order = {"begin": begin + number / SESSIONS / RATE, "count": RATE * SECONDS, "gap": 1 / RATE}
            await session.send(json.dumps(order))
        await asyncio.sleep(begin - time.time())
        api.process.cpu_percent()
        await asyncio.sleep(SECONDS)
        busy = api.process.cpu_percent()
        await _all_idle(api)
        await asyncio.sleep(1)
        for transport, _ in clients:
            transport.close()
    delays = [delay for _, client in clients for delay in client.delays()]
    lost = SESSIONS * RATE * SECONDS * CLIENTS - len(delays)
    what = f"{SESSIONS} sessions, {RATE} deltas a second, {CLIENTS} clients"
    report(what, f"{spread(delays)}, {lost} lost, the hub at {busy:.0f}% of a core")
