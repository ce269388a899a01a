"""Mounts the overlays, for which bubblewrap has no options before 0.11.

bubblewrap makes the namespaces and this process joins them. No other way round passes AppArmor on Ubuntu, where only
bubblewrap may make a user namespace, and what it starts has no rights in that.
"""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import os

from bridge.sandbox.launcher import namespaces, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

ON_DISK, IN_MEMORY, NO_LAYER = "disk", "memory", "none"


def _handle(path: str, folder: int | None = None) -> int:
    return os.open(path, os.O_PATH | os.O_DIRECTORY, dir_fd=folder)


def _join(user: int, mounts: int) -> None:
    """Afterwards a descriptor's number is its name. Other names can have the characters that separate options."""
    descriptors = _handle("/proc/self/fd")  # A cell's own /proc does not list this process.
    system.call("setns", user, 0)
    system.call("setns", mounts, 0)
    os.fchdir(descriptors)


def _overlay(below: int, layer: int, target: str) -> bool:
    options = f"lowerdir={below},upperdir={_handle('upper', layer)},workdir={_handle('work', layer)},userxattr"
    try:
        system.mount("overlay", target, "overlay", system.NO_SUID_OR_DEVICES, options)
    except OSError:
        return False
    return True


def _new_layer(memory: int, number: int) -> int:
    for name in ("", "/upper", "/work"):
        os.mkdir(f"{number}{name}", 0o755, dir_fd=memory)
    return _handle(str(number), memory)


def _memory_at(folder: str, options: str) -> int:
    system.mount("tmpfs", folder, "tmpfs", system.NO_SUID_OR_DEVICES, options)
    return _handle(folder)


def furnish_cell(order: "dict[str, Any]") -> list[str]:
    """Gives each folder a layer on disk if it can, or else in memory. Returns which it got."""
    cell = namespaces.open_cell(order)
    _join(cell["user"], cell["mnt"])
    # All are opened first, since one of the folders can hold the layers.
    layers = {folder: _handle(layer) for folder, layer in order["layers"].items()}
    memory, kinds = _memory_at(order["memory"], "mode=0700"), []
    for number, (folder, on_disk) in enumerate(layers.items()):
        try:
            below = _handle(folder)
        except OSError:  # It has gone meanwhile.
            kinds.append(NO_LAYER)
            continue
        if _overlay(below, on_disk, folder):
            kinds.append(ON_DISK)
        else:
            kinds.append(IN_MEMORY if _overlay(below, _new_layer(memory, number), folder) else NO_LAYER)
    _memory_at(order["shared_memory"], f"mode=1777,size={order['shared_memory_size']}")
    return kinds


def stage(bwrap: str, top: str, folders: list[str]) -> list[bool]:
    """Moves this process to namespaces in which `TOP/N/view` is folder N under a layer in memory, if it took one."""
    (listening, asking), (hearing, answering) = os.pipe(), os.pipe()
    argv = [bwrap, "--unshare-user", "--dev-bind", "/", "/", "/bin/sh", "-c", "echo $$; read -r _"]
    streams = [(os.POSIX_SPAWN_DUP2, listening, 0), (os.POSIX_SPAWN_DUP2, answering, 1)]
    holder = os.posix_spawn(bwrap, argv, {}, file_actions=streams)
    os.close(answering)
    if not (pid := os.read(hearing, 32).decode().strip()):
        raise OSError("bubblewrap did not start")
    user, mounts = (os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "mnt"))
    os.close(asking)
    system.exit_code(holder)
    _join(user, mounts)
    memory, took = _memory_at(top, "mode=0700"), []
    for number, folder in enumerate(folders):
        layer = _new_layer(memory, number)
        os.mkdir("view", dir_fd=layer)
        took.append(_overlay(_handle(folder), layer, f"{top}/{number}/view"))
    return took


def run_staged(bwrap: str, top: str, folders: list[str], argv: list[str]) -> "NoReturn":
    cwd = os.getcwd()
    # `os.environ` can have a locale that Python added for itself.
    env = dict(
        each.partition(b"=")[::2] for each in system.read("/proc/self/environ").split(b"\0") if each.find(b"=") > 0
    )
    if not all(stage(bwrap, top, folders)):
        raise OSError("a folder no longer takes an overlay")
    os.chdir(cwd)
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)  # Python ignores these, and that would be inherited
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    os.execve(argv[0], argv, env)


def main(verb: str, *words: str) -> "NoReturn":
    """`cell` reads an order. `try` and `run` take `BWRAP TOP FOLDER...`, and `run` then `-- PROGRAM...`."""
    if verb == "cell":
        import marshal

        with open(0, "rb") as order:
            answers = furnish_cell(marshal.load(order))
    elif verb == "try":
        answers = [IN_MEMORY if took else NO_LAYER for took in stage(words[0], words[1], list(words[2:]))]
    else:
        end = words.index("--")
        run_staged(words[0], words[1], list(words[2:end]), list(words[end + 1 :]))
    os.write(1, " ".join(answers).encode())
    os._exit(0)
