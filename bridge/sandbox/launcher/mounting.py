"""Puts a command's view together, so that bubblewrap has only to enter it.

bubblewrap reads the whole table of mounts again for each one that it makes, which takes most of its time. The
options here are its own, and it gets them as they are on a kernel before 5.12.
"""

import _struct as struct
import ctypes
import errno
import os
import stat

from bridge.sandbox.launcher import system
from bridge.sandbox.launcher.throwaway import open_exactly

_OPEN_TREE, _MOVE_MOUNT, _OPENAT2, _SET_ATTRIBUTES = 428, 429, 437, 442
_CLONE, _EMPTY_PATH, _RECURSIVE, _BY_DESCRIPTORS, _IN_ROOT = 1, 0x1000, 0x8000, 0x44, 0x12
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_PROGRAMS = 1, 2, 4, 8
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"}
_DEVICE_LINKS |= {name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))}


def options_for(mounts: list[tuple[str, ...]], placed: dict[str, int | None]) -> list[str]:
    """To be called in the command's own space. Returns the options that are left for bubblewrap.

    `placed` gets a descriptor of the mount at each path, or None where there was nothing to cover.
    """
    try:
        system.call("syscall", _SET_ATTRIBUTES, -1, b"", 0, None, ctypes.c_size_t(0))
    except OSError as error:
        if error.errno != errno.EINVAL:
            return [word for option in mounts for word in _with_descriptor(*option)]
    # All are copied before any is put in place, since a source can hold the folder in which the view is built.
    steps = [step for option in mounts for step in _prepared(*option)]
    os.mkdir("view")
    trees: dict[str, int] = {}
    for action, path, what in steps:
        if path == "/" and action == "mount":
            _attach(int(what), os.open("view", os.O_PATH))
            placed[path] = int(what)
        elif action == "seal":
            _set(trees[path], _READ_ONLY, 0)
        elif action == "link":
            _link(trees["/"], path, str(what))
        elif (target := _mount_point(trees["/"], path, int(what), make=action == "mount")) is not None:
            _attach(int(what), target)
            placed[path] = int(what)
        else:
            placed[path] = None
        if action == "mount":
            trees[path] = int(what)
    return ["--dev-bind", os.path.abspath("view"), "/"]


def _with_descriptor(option: str, source: str, *rest: str) -> list[str]:
    if option.endswith("bind-fd"):
        os.set_inheritable(descriptor := open_exactly(source), True)
        source = str(descriptor)
    return [option, source, *rest]


def _prepared(option: str, source: str, path: str = "") -> list[tuple[str, str, int | str]]:
    match option:
        case "--bind-fd" | "--ro-bind-fd":
            return [("mount", path, _copy(source, _NO_DEVICES | (option == "--ro-bind-fd") * _READ_ONLY))]
        case "--ro-bind":  # A mask, which a file that has gone meanwhile does not need.
            return [("cover", path, _copy(source, _NO_DEVICES | _READ_ONLY))]
        case "--symlink":
            return [("link", path, source)]
        case "--remount-ro":
            return [("seal", source, "")]
        case "--proc":  # The cell's own, in which what root could write is covered already.
            return [("mount", source, _copy("/proc", _NO_DEVICES))]
        case "--dev":
            for name in ("dev", "pts"):
                os.mkdir(name, 0o755)
            system.mount("devpts", "pts", "devpts", _NO_SUID | _NO_PROGRAMS, "newinstance,ptmxmode=0666,mode=620")
            sources = {"": "dev", "/pts": "pts"} | {f"/{name}": os.path.realpath(f"/dev/{name}") for name in _DEVICES}
            steps: list[tuple[str, str, int | str]] = [
                # A device on a read-only mount can be written, but its owner and its mode cannot be changed.
                ("mount", source + name, _copy(each, _READ_ONLY * each.startswith("/")))
                for name, each in sources.items()
            ]
            return steps + [("link", f"{source}/{name}", target) for name, target in _DEVICE_LINKS.items()]
    raise OSError(f"{option} is not known")


def _copy(source: str, attributes: int) -> int:
    original = open_exactly(source)
    tree = system.call("syscall", _OPEN_TREE, original, b"", _CLONE | os.O_CLOEXEC | _EMPTY_PATH | _RECURSIVE)
    os.close(original)
    _set(tree, _NO_SUID | attributes, _RECURSIVE)
    return tree


def _set(tree: int, attributes: int, flags: int) -> None:
    change = struct.pack("QQQQ", attributes, 0, 0, 0)
    system.call("syscall", _SET_ATTRIBUTES, tree, b"", _EMPTY_PATH | flags, change, ctypes.c_size_t(len(change)))


def _attach(tree: int, target: int) -> None:
    system.call("syscall", _MOVE_MOUNT, tree, b"", target, b"", _BY_DESCRIPTORS)
    os.close(target)


def find(root: int, path: str) -> int | None:
    """No link leads out of the view."""
    how = struct.pack("QQQ", os.O_PATH | os.O_CLOEXEC, 0, _IN_ROOT)
    while True:
        try:
            return system.call("syscall", _OPENAT2, root, os.fsencode(path), how, ctypes.c_size_t(len(how)))
        except FileNotFoundError:
            return None
        except BlockingIOError:
            continue  # Something was renamed meanwhile.


def _made(root: int, path: str, is_folder: bool) -> int:
    above, name = os.path.split(path)
    folder = find(root, above) or _made(root, above, is_folder=True)
    try:
        if is_folder:
            os.mkdir(name, 0o755, dir_fd=folder)
        else:
            os.mknod(name, stat.S_IFREG | 0o444, dir_fd=folder)
    except FileExistsError:
        pass  # Another of the session's commands is starting too.
    except OSError as error:
        raise OSError(f"{path}: {error.strerror}") from error
    os.close(folder)
    if (found := find(root, path)) is None:
        raise OSError(f"{path} has become a link")
    return found


def _mount_point(root: int, path: str, tree: int, make: bool) -> int | None:
    return find(root, path) or (_made(root, path, stat.S_ISDIR(os.fstat(tree).st_mode)) if make else None)


def _link(root: int, path: str, target: str) -> None:
    above, name = os.path.split(path)
    folder = find(root, above) or _made(root, above, is_folder=True)
    try:
        os.symlink(target, name, dir_fd=folder)
    except FileExistsError:
        return  # In a folder that the session's commands share, one of them has put something there.
    finally:
        os.close(folder)
