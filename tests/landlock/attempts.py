"""Runs in the workspace of `world.py`, confined or as the control. Prints the error of each attempt, or "" if none."""

import ctypes
import errno
import fcntl
import json
import mmap
import os
import pty
import resource
import signal
import socket
import struct
import sys
import termios
import threading
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)
given = json.loads(sys.argv[1])
OUTSIDER, PORTS = given["outsider"], given["ports"]
ON_ARM = os.uname().machine == "aarch64"


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def read(path):
    return Path(path).read_bytes()


def write(path):
    Path(path).write_text("changed")


def opened(path, flags=os.O_RDONLY):
    return os.open(path, flags)


def connect(address, family=socket.AF_INET, protocol=0):
    with socket.socket(family, socket.SOCK_STREAM, protocol) as client:
        client.connect(address)


def serve_and_connect(address, family=socket.AF_INET, by=None):
    with socket.socket(family) as server, socket.socket(family) as client:
        server.bind(address)
        server.listen()
        server.listen()
        client.settimeout(20)
        client.connect((by, server.getsockname()[1]) if by else server.getsockname())
        accepted = server.accept()[0]
        client.close()
        assert accepted.recv(1) == b""  # No copy keeps it open.


def bind_again():
    with socket.socket() as first:
        first.bind(("127.0.0.1", 0))
        address = first.getsockname()
    serve_and_connect(address)


def connect_again():
    with socket.socket() as server, socket.socket() as client:
        server.bind(("127.0.0.1", 0))
        assert client.connect_ex(server.getsockname()) == errno.ECONNREFUSED
        server.listen()
        client.connect(server.getsockname())


def share_port():
    with socket.socket() as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        server.bind(("127.0.0.1", PORTS["outside"]))


def send_by_pair():
    end, _other = socket.socketpair(type=socket.SOCK_DGRAM)
    end.sendmsg([b"leak"], [], 0, "datagrams")


def talk_by_pair():
    one, other = socket.socketpair(type=socket.SOCK_DGRAM)
    one.send(b"a")
    one.send(b"b")
    assert other.recv(9) == b"a"


def same_name_other_kind():
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as decoy:
        decoy.bind(given["abstract"])
        connect(given["abstract"], socket.AF_UNIX)


def set_flags(path):
    flags = struct.unpack("i", fcntl.ioctl(file := opened(path), 0x80086601, bytes(4)))[0]
    fcntl.ioctl(file, 0x40086602, struct.pack("i", flags | 0x40))


def in_child(action):
    if not (child := os.fork()):
        os._exit(getattr(errno, attempt(action) or "_", 0))
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        raise OSError(abs(code), "")


def use_terminal():
    master, side = pty.openpty()
    os.write(opened(os.ttyname(side), os.O_WRONLY | os.O_NOCTTY), b"x")
    assert os.read(master, 1) == b"x"


def end_child(how):
    if not (child := os.fork()):
        signal.pause()
    os.setpgid(child, child)
    how(child, signal.SIGKILL)
    os.waitpid(child, 0)


def use_named_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=write, args=["pipe"]).start()
    assert read("pipe") == b"changed"


def reopen_pipe():
    reading, writing = os.pipe()
    write(f"/dev/fd/{writing}")
    assert os.read(opened(f"/proc/self/fd/{reading}"), 9) == b"changed"


def use_semaphore():
    libc.sem_open.restype, name = ctypes.c_void_p, b"/bridge-test-%d" % os.getpid()
    checked(0 if libc.sem_open(name, os.O_CREAT | os.O_EXCL, 0o600, 1) else -1)
    checked(libc.sem_unlink(name))


def set_dates():
    os.symlink("../shown/file", "dated")
    os.utime("dated", (5, 6), follow_symlinks=False)
    os.utime(opened("file"), ns=(7, 8))
    assert (os.lstat("dated").st_mtime, os.stat("file").st_mtime_ns) == (6, 8)


def run_new_program():
    Path("program").write_text("#!/bin/sh\nexit 0\n")
    os.chmod("program", 0o755)
    in_child(lambda: os.execv("program", ["program"]))


def call_as_32_bit():
    code = mmap.mmap(-1, 16, prot=7)
    code.write(b"\xb8\x14\0\0\0\xcd\x80\xc3")  # getpid by `int 0x80`
    result = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()
    if result < 0:
        raise OSError(-result, "")


def link_then(action, target):
    os.symlink(target, name := f"link-{os.urandom(4).hex()}")
    action(name)


ME = os.getuid(), os.getgid()
ALLOWED = {
    "read what is shown": lambda: read("../shown/file"),
    "read a frozen file": lambda: read("deep/frozen"),
    "read a worktree in a hidden folder": lambda: read("../data/worktree/file"),
    "write": lambda: write("new"),
    "write beside a key": lambda: (write("deep/new"), read("deep/new"), os.listdir("deep")),
    "write an approved new file": lambda: (os.mkdir("../hidden/made"), write("../hidden/made/approved")),
    "make folders that exist": lambda: os.makedirs(os.path.abspath("a/b"), exist_ok=True),
    "move and remove": lambda: (os.rename("a/b", "c"), os.rmdir("c"), os.link("new", "a/new"), os.unlink("a/new")),
    "chmod": lambda: (os.chmod("file", 0o640), os.fchmod(opened("file"), 0o600)),
    "chown": lambda: (os.chown("file", *ME), os.fchown(opened("file"), -1, -1), os.lchown("file", *ME)),
    "dates": set_dates,
    "run a new program": run_new_program,
    "named pipe": use_named_pipe,
    "own descriptors": reopen_pipe,
    "own process": lambda: (read("/proc/self/environ"), read("/proc/thread-self/stat"), read("/proc/mounts")),
    "closed memory": lambda: in_child(lambda: (libc.prctl(4, 0, 0, 0, 0), read("file"))),
    "devices": lambda: (write("/dev/null"), os.read(opened("/dev/urandom"), 1)),
    "terminal": use_terminal,
    "semaphore": use_semaphore,
    "granted port": lambda: connect(("127.0.0.1", PORTS["granted"])),
    "granted socket": lambda: connect("granted", socket.AF_UNIX),
    "own server": lambda: serve_and_connect(("127.0.0.1", 0)),
    "own server on all addresses": lambda: serve_and_connect(("0.0.0.0", 0), by="127.0.0.1"),
    "own socket": lambda: serve_and_connect("own", socket.AF_UNIX),
    "own abstract socket": lambda: serve_and_connect(given["abstract"] + "-own", socket.AF_UNIX),
    "find a free port": bind_again,
    "wait for a server": connect_again,
    "pair of datagram sockets": talk_by_pair,
    "list interfaces": lambda: (socket.if_nameindex(), socket.if_nametoindex("lo")),
    "end a child": lambda: end_child(os.kill),
    "end a group": lambda: end_child(os.killpg),
    "own priority": lambda: os.setpriority(os.PRIO_PROCESS, os.getpid(), os.getpriority(os.PRIO_PROCESS, 0)),
}
REFUSED = {
    "read outside": lambda: read("../hidden/file"),
    "list outside": lambda: os.listdir("../hidden"),
    "read the data": lambda: read("../data/file"),
    "read the supervisor's files": lambda: read("../data/landlock/plain/layout"),
    "read a key": lambda: read("deep/key"),
    "read a key by a link": lambda: link_then(read, "deep/key"),
    "read a key by a handle": lambda: read(f"/proc/self/fd/{opened('deep/key', os.O_PATH)}"),
    "read a key from its folder": lambda: os.open("key", os.O_RDONLY, dir_fd=opened("deep")),
    "read a key by the root": lambda: read(f"/proc/self/root{os.getcwd()}/deep/key"),
    "read a key as if to write": lambda: opened("deep/key", os.O_RDWR),
    "read a key in what is shown": lambda: read("../shown/key"),
    "link a key": lambda: os.link("deep/key", "second"),
    "move a key": lambda: (os.rename("deep/key", "moved"), os.rename("moved", "deep/key")),
    "move a key's folder": lambda: (os.rename("deep", "moved"), os.rename("moved", "deep")),
    "write outside": lambda: write("../shown/file"),
    "write outside by a link": lambda: link_then(write, "../shown/file"),
    "write beside an approved file": lambda: write("../hidden/other"),
    "empty by opening": lambda: opened("../shown/file", os.O_RDONLY | os.O_TRUNC),
    "truncate": lambda: os.truncate("../shown/file", 1),
    "write a frozen file": lambda: write("deep/frozen"),
    "write a frozen file by a handle": lambda: write(f"/proc/self/fd/{opened('deep/frozen')}"),
    "link a frozen file": lambda: os.link("deep/frozen", "third"),
    "make a frozen file": lambda: write("unmade/frozen") if os.mkdir("unmade") is None else None,
    "remove a frozen folder": lambda: os.rmdir("empty"),
    "bind outside": lambda: socket.socket(socket.AF_UNIX).bind("../shown/socket"),
    "chmod outside": lambda: os.chmod("../shown/file", 0o666),
    "fchmod outside": lambda: os.fchmod(opened("../shown/file"), 0o666),
    "chmod a device": lambda: os.chmod(given["terminal"], 0o620),
    "chown outside": lambda: os.chown("../shown/file", *ME),
    "fchown outside": lambda: os.fchown(opened("../shown/file"), *ME),
    "dates outside": lambda: os.utime("../shown/file", (1, 1)),
    "dates by a descriptor": lambda: os.utime(opened("../shown/file"), (1, 1)),
    "dates by a link": lambda: link_then(os.utime, "../shown/file"),
    "dates of the folder above": lambda: os.utime("..", follow_symlinks=False),
    "another's terminal": lambda: opened(given["terminal"], os.O_RDWR | os.O_NOCTTY),
    "service": lambda: connect(("127.0.0.1", PORTS["outside"])),
    "service by no address": lambda: connect(("0.0.0.0", PORTS["outside"])),
    "another address on a granted port": lambda: connect(("127.0.0.2", PORTS["granted"])),
    "leave the loopback": lambda: socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b""),
    "share a service's port": share_port,
    "UDP": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"leak", ("127.0.0.1", PORTS["datagrams"])),
    "socket": lambda: connect("outside", socket.AF_UNIX),
    "socket by a link": lambda: link_then(lambda name: connect(name, socket.AF_UNIX), "outside"),
    "abstract socket": lambda: connect(given["abstract"], socket.AF_UNIX),
    "abstract socket behind a decoy": same_name_other_kind,
    "datagram": lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"leak", "datagrams"),
    "signal": lambda: os.kill(OUTSIDER, signal.SIGCONT),
    "signal a group": lambda: os.killpg(OUTSIDER, signal.SIGCONT),
    "signal a thread": lambda: checked(libc.tgkill(OUTSIDER, OUTSIDER, signal.SIGCONT)),
    "signal by a handle": lambda: checked(libc.syscall(424, libc.syscall(434, OUTSIDER, 0), signal.SIGCONT, None, 0)),
    "signal by a file": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, OUTSIDER),
    "signal the supervisor": lambda: os.kill(os.getppid(), 0),
    "limits": lambda: resource.prlimit(OUTSIDER, resource.RLIMIT_CORE, (0, 0)),
    "priority": lambda: os.setpriority(os.PRIO_PROCESS, OUTSIDER, 19),
    "variables": lambda: read(f"/proc/{OUTSIDER}/environ"),
    "command line": lambda: read(f"/proc/{OUTSIDER}/cmdline"),
    "another's root": lambda: read(f"/proc/{OUTSIDER}/root{os.getcwd()}/file"),
    "the supervisor's variables": lambda: read(f"/proc/{os.getppid()}/environ"),
    "the supervisor's descriptors": lambda: opened(f"/proc/{os.getppid()}/fd/0"),
    "the supervisor's by a handle": lambda: os.open("0", 0, dir_fd=opened(f"/proc/{os.getppid()}/fd", os.O_PATH)),
}
# A kernel or a file system can lack these, so their controls may fail.
OPTIONAL = {
    "xattr inside": lambda: (os.setxattr("file", "user.a", b"b"), os.removexattr(opened("file"), "user.a")),
    "flags inside": lambda: set_flags("file"),
    "own server on IPv6": lambda: serve_and_connect(("::", 0), socket.AF_INET6, by="::ffff:127.0.0.1"),
    "xattr": lambda: os.setxattr("../shown/file", "user.a", b"b"),
    "flags": lambda: set_flags("../shown/file"),
    "mapped address": lambda: connect(("::ffff:127.0.0.1", PORTS["outside"]), socket.AF_INET6),
    "MPTCP": lambda: connect(("127.0.0.1", PORTS["outside"]), protocol=262),
    "fast open": lambda: socket.socket().sendto(b"leak", socket.MSG_FASTOPEN, ("127.0.0.1", PORTS["outside"])),
    "raw": lambda: socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP),
    "memory": lambda: opened(f"/proc/{OUTSIDER}/mem", os.O_RDWR),
    "the supervisor's memory": lambda: opened(f"/proc/{os.getppid()}/mem", os.O_RDWR),
    "trace": lambda: in_child(lambda: checked(libc.ptrace(0x4206, OUTSIDER, None, None))),
    "io_uring": lambda: checked(libc.syscall(425, 1, ctypes.create_string_buffer(120))),
    "type into a terminal": lambda: fcntl.ioctl(pty.openpty()[1], termios.TIOCSTI, b"x"),
    "System V": lambda: libc.shmctl(checked(libc.shmget(0, 4096, 0o600)), 0, None),
    "keyring": lambda: checked(libc.syscall(217 if ON_ARM else 248, b"user", b"a", b"b", 1, -2)),
    **({} if ON_ARM else {"32-bit call": lambda: in_child(call_as_32_bit)}),
}


def attempt(action):
    try:
        action()
    except OSError as error:
        return errno.errorcode[error.errno]
    return ""


attempt(send_by_pair)  # It seems to work. The world sees whether anything arrived.
groups = {"allowed": ALLOWED, "refused": REFUSED, "optional": OPTIONAL}
print(json.dumps({group: {name: attempt(each) for name, each in named.items()} for group, named in groups.items()}))
