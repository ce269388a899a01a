"""`bridge`, on a Python that lacks what macOS lacks. With `$PRETEND`, the model stands in for Seatbelt."""

import ctypes
import fcntl
import os
import socket
import sys
import urllib.request  # noqa: F401  (These choose their code by the platform as they load.)
import uuid  # noqa: F401
import zoneinfo  # noqa: F401
from pathlib import Path

import aiohttp  # noqa: F401
import psutil

HERE = Path(__file__).parent
OURS = tuple(str(HERE.parents[1] / name) + "/" for name in ("bridge", "adapters"))
LACKED = {
    os: "O_PATH O_TMPFILE memfd_create pidfd_open pipe2 sched_getaffinity copy_file_range",
    socket: "SO_PEERCRED AF_NETLINK MSG_CMSG_CLOEXEC SOCK_CLOEXEC",
    fcntl: "F_SETPIPE_SZ",
}
IN_A_WRAPPER = """import ctypes, sys
def hide(event, arguments):
    if event in ("open", "os.listdir") and str(arguments[0]).startswith("/proc"):
        raise FileNotFoundError(arguments[0])
sys.platform = "darwin"
sys.addaudithook(hide)
"""
PEER = socket.SO_PEERCRED
LINUX_CALLS = ("prctl", "statx", "memfd_create", "syscall", "process_vm_readv", "unshare", "setns")


def hide_linux(event, arguments):
    if event == "ctypes.dlsym" and arguments[1] in LINUX_CALLS:
        raise AttributeError(arguments[1])
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith(("/proc", "/sys/")):
        frame = sys._getframe(1)
        while frame and not frame.f_code.co_filename.startswith((*OURS, *psutil.__path__)):
            frame = frame.f_back
        if frame and frame.f_code.co_filename.startswith(OURS):
            raise FileNotFoundError(2, "No such file or directory", arguments[0])


def hiding(function):
    """These raise no audit event."""

    def call(path, *arguments, **options):
        hide_linux("open", [path])
        return function(path, *arguments, **options)

    return call


os.stat, os.lstat, os.readlink = map(hiding, (os.stat, os.lstat, os.readlink))
for module, names in LACKED.items():
    for name in names.split():
        vars(module).pop(name, None)
sys.platform, psutil.LINUX = "darwin", False
sys.addaudithook(hide_linux)
ctypes.CDLL.fclonefileat = lambda *_: -1  # As on a disk that cannot clone.
if os.environ.get("PRETEND"):
    from bridge.sandbox import wrappers
    from bridge.sandbox.host import spawner
    from bridge.sandbox.seatbelt import confiner, trial

    spawner._SOL_LOCAL, spawner._LOCAL_PEERPID = socket.SOL_SOCKET, PEER
    write = wrappers.write_python
    wrappers.write_python = lambda path, program: write(path, IN_A_WRAPPER + program)
    confiner._library = lambda: str(HERE / "library.py")
    trial._PYTHON = (*trial._PYTHON, str(HERE / "kernel.py"), "")

from bridge.cli.main import main  # noqa: E402

main()
