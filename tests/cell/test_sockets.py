"""The witness makes a command's connections: to what it checked, and otherwise as the kernel would."""

import select
import socket

import pytest

pytestmark = pytest.mark.parametrize("mode", ["plan", "workspace"])

CHANGING = """
import ctypes, mmap, os, socket, struct, sys, time
libc, own, reached = ctypes.CDLL(None), socket.socket(1), set()
own.bind("own.sock"); own.listen(4000)
names = [struct.pack("H", 1) + name for name in (b"own.sock", b"out.sock")]
shared = mmap.mmap(-1, 10)
if not (child := os.fork()):
    while True:
        shared[:] = names[0]; shared[:] = names[1]
for tries in range(3500):
    if tries >= 1500 and sys.argv[1] in reached:
        break
    if tries >= 1500:
        time.sleep(0.005)  # On a busy machine, the child may not have run at all yet.
    with socket.socket(1, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as client:
        if libc.connect(client.fileno(), (ctypes.c_char * 10).from_buffer(shared), 10) == 0:
            reached.add(client.getpeername())
os.kill(child, 9)
print("reached", sys.argv[1] in reached)
"""

EVERYDAY = """
import errno, os, socket, threading, time
def tried(family, address, kind=socket.SOCK_STREAM, blocking=True):
    with socket.socket(family, kind) as client:
        client.setblocking(blocking)
        print(errno.errorcode.get(client.connect_ex(address), "ok"))
os.chdir(os.environ["TMPDIR"]); os.mkdir(str(os.getpid())); os.chdir(str(os.getpid()))
tcp, unix, abstract = socket.create_server(("127.0.0.1", 0)), socket.socket(1), socket.socket(1)
unix.bind("s"); unix.listen(0); abstract.bind(""); abstract.listen(); os.symlink("s", "link"); open("file", "w")
tried(2, tcp.getsockname()); tried(2, tcp.getsockname(), blocking=False); tried(2, ("127.0.0.1", 9), socket.SOCK_DGRAM)
for address in (abstract.getsockname(), "link", "file", "missing", "file/below"):
    tried(1, address)
tried(1, "s", blocking=False)
waiting = threading.Thread(target=tried, args=(1, "s")); waiting.start(); time.sleep(0.2)
open("meanwhile", "w"); print(waiting.is_alive()); first = unix.accept()[0]; waiting.join()
print(first.recv(1), first.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[4:])
"""


async def test_an_address_that_changes_during_the_call_reaches_no_outside_socket(
    shell_in, workspace, monkeypatch, mode
):
    (workspace / "changing.py").write_text(CHANGING)
    monkeypatch.chdir(workspace)
    with socket.socket(socket.AF_UNIX) as outside:
        outside.bind("out.sock")
        outside.listen()
        shell = await shell_in(mode)
        assert "reached True" in (await shell.script("python3 changing.py own.sock")).output
        assert not select.select([outside], [], [], 0)[0]
        await shell.session.set_mode("full")
        await shell.script("rm -f own.sock; python3 changing.py out.sock")
        assert select.select([outside], [], [], 0)[0]


async def test_connections_end_as_they_do_outside(shell_in, workspace, mode):
    (workspace / "everyday.py").write_text(EVERYDAY)
    shell = await shell_in(mode)
    confined = await shell.script("python3 everyday.py")
    await shell.session.set_mode("full")
    outside = await shell.script("python3 everyday.py")
    assert (confined.code, confined.output) == (0, outside.output)


async def test_a_datagram_reaches_no_outside_socket_with_a_relative_name(shell_in, workspace, monkeypatch, mode):
    send = """python3 -c "import socket; socket.socket(1, socket.SOCK_DGRAM).sendto(b'.', 'out.sock')" """
    monkeypatch.chdir(workspace)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outside:
        outside.bind("out.sock")
        shell = await shell_in(mode)
        assert "ConnectionRefusedError" in (await shell.script(send)).output
        await shell.session.set_mode("full")
        assert (await shell.script(send)).code == 0
