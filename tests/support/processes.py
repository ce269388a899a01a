import contextlib

import psutil

from bridge.sandbox.processes import every_process


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def running_in(home):
    """The processes that have this scratch home."""
    found = []
    for process in every_process():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("HOME") == str(home) and is_running(process.pid):
                found.append(process)
    return found


def names_running_in(home):
    names = []
    for process in running_in(home):
        with contextlib.suppress(psutil.Error):  # It may have ended since.
            names.append(process.name())
    return names
