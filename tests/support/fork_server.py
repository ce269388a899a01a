"""Runs `bridge` commands in forks of a process that has done the imports, which take most of a short command's time.

Each request comes on the socket whose descriptor is the first argument, with the command's three pipes and one for
its exit status. The server ends when that socket closes.
"""

import gc
import importlib
import json
import os
import signal
import socket
import sys

PRELOADED = ("bridge.cli.main", "bridge.hub.hub", "bridge.server.app", "httpx", "rich.console", "rich.table")
PRELOADED += ("bridge.hub.tools.toolbox", "bridge.hub.lifecycle.starting", "bridge.hub.lifecycle.slash.running")


def fork_for_each_request(requests):
    """Returns only in a fork, which has then become the command that was asked for."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 1, 5)
        if not message:
            sys.exit()
        if os.fork() == 0:
            requests.close()
            return become_command(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def become_command(request, status, *pipes):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if command := os.fork():
        os.write(status, str(os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])).encode())
        os._exit(0)
    os.close(status)
    for number, pipe in enumerate(pipes):
        os.dup2(pipe, number)
        os.close(pipe)
    with open(request) as file:
        sys.argv, env, cwd = json.load(file)
    os.environ.update(env)
    os.chdir(cwd)


if __name__ == "__main__":
    for name in PRELOADED:
        importlib.import_module(name)
    list(sys.modules["bridge.cli.main"].main.commands.values())
    sys.modules["bridge.server.routes"].all_routes()
    gc.freeze()
    fork_for_each_request(socket.socket(fileno=int(sys.argv[1])))
    sys.modules["bridge.cli.main"].main()
