"""The line from a loopback port to a port of a test's remote machine, which the test can slow down and cut."""

import asyncio
import contextlib
import os
import socket


class Wire:
    def __init__(self, folder, far_port):
        self._folder, self._far_port = folder, far_port
        self._flows = {"out": asyncio.Event(), "in": asyncio.Event()}
        self._connections = set()
        self._refuses = False
        self.delay = 0.0
        """Seconds, each way."""
        self.port = 0
        self.accepted = 0
        self.held = 0
        """Bytes that a stall has kept from arriving."""
        self.mend()

    def cut(self):
        """Resets every connection, with what was under way, and each new one."""
        self._refuses = True
        for connection in self._connections:
            connection.cancel()

    def stall(self, *ways):
        """Lets nothing through and tells no one, as a lost network does. A way is `out`, to the machine, or `in`."""
        for way in ways or self._flows:
            self._flows[way].clear()

    def mend(self):
        self._refuses, self.held = False, 0
        for flow in self._flows.values():
            flow.set()

    @contextlib.asynccontextmanager
    async def laid(self):
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        try:
            yield self
        finally:
            server.close()
            self.cut()
            await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader, writer):
        if self._refuses:
            writer.transport.abort()
            return
        self.accepted += 1
        self._connections.add(task := asyncio.create_task(self._connect(reader, writer)))
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.transport.abort())

    async def _connect(self, reader, writer):
        with contextlib.suppress(OSError, ExceptionGroup):
            far_reader, far_writer = await asyncio.open_unix_connection(sock=self._door())
            try:
                far_writer.write(b"%d\n" % self._far_port)
                async with asyncio.TaskGroup() as tasks:
                    for way, source, sink in (("out", reader, far_writer), ("in", far_reader, writer)):
                        under_way = asyncio.Queue(256)
                        tasks.create_task(self._send(way, source, under_way))
                        tasks.create_task(self._deliver(way, under_way, sink))
            finally:
                far_writer.transport.abort()

    def _door(self):
        """Goes by a descriptor of the folder, since a socket's path must be short."""
        folder, door = os.open(self._folder, os.O_RDONLY), socket.socket(socket.AF_UNIX)
        try:
            door.connect(f"/proc/self/fd/{folder}/door")
        except OSError:
            door.close()
            raise
        finally:
            os.close(folder)
        return door

    async def _send(self, way, reader, under_way):
        data = True
        while data:
            data = await reader.read(1 << 16)
            self.held += 0 if self._flows[way].is_set() else len(data)
            await under_way.put((asyncio.get_running_loop().time() + self.delay, data))

    async def _deliver(self, way, under_way, writer):
        while True:
            due, data = await under_way.get()
            await asyncio.sleep(due - asyncio.get_running_loop().time())
            await self._flows[way].wait()
            if not data:
                return writer.write_eof()
            writer.write(data)
            await writer.drain()
