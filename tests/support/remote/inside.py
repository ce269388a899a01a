"""The first process of a test's remote machine. It runs sshd, and lets the test reach the machine's ports.

A connection to the Unix socket `door` names a port in its first line. The machine ends with this process's input.
"""

import asyncio
import contextlib
import os
import shlex
import sys
from pathlib import Path


async def carry(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def connect(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(await reader.readline()))
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))


async def main(folder, sshd, real_hosts):
    async with contextlib.AsyncExitStack() as stack:
        if real_hosts:
            from tests.support.real import machine_in

            (folder / "real").mkdir()
            machine = await stack.enter_async_context(machine_in(folder / "real", files_server=False))
            (folder / "env").write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in machine.env.items()))
        os.chdir(folder)  # A socket's path must be short.
        await asyncio.start_unix_server(connect, "door")
        server = await asyncio.create_subprocess_exec(sshd, "-D", "-E", "sshd.log", "-f", folder / "sshd_config")
        while not (Path("sshd.log").exists() and "listening" in Path("sshd.log").read_text()):
            assert server.returncode is None, Path("sshd.log").read_text()
            await asyncio.sleep(0.01)
        print("ready", flush=True)
        await asyncio.to_thread(sys.stdin.read)
        os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3] == "True"))
