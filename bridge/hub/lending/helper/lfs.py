"""A transfer agent for git-lfs, which speaks lines of JSON: see its docs/custom-transfers.md."""

import functools
import json
import os
import sys
import tempfile
from typing import Any

from .here import git_folder, git_says
from .wire import ask

_NOT_LENT = "bridge lends the user's login only for the remotes that the project had when the session began"
_NEEDS_A_PUSH = "in the sandbox, LFS files go out only with the `git push` of their commits"

_CTL_KERN, _KERN_PROCARGS2, _SHORT_INFO, _SHORT_INFO_BYTES = 1, 49, 13, 64


def serve_transfers() -> int:
    url = ""
    for message in map(json.loads, sys.stdin):
        reply: dict[str, Any] = {}
        if message["event"] == "terminate":
            break
        if message["event"] == "init":
            for_push = ["--push"] if message["operation"] == "upload" else []
            url = git_says("remote", "get-url", *for_push, "--", message["remote"]) or message["remote"]
        else:
            reply = {"event": "complete", "oid": message["oid"], **_transfer(message, url)}
        sys.stdout.write(json.dumps(reply) + "\n")
        sys.stdout.flush()
    return 0


def _transfer(message: dict[str, Any], url: str) -> dict[str, Any]:
    arguments, reply = [url, message["oid"], str(message["size"])], {}
    with tempfile.TemporaryFile() as errors:  # git-lfs shows an agent's errors only when they are part of a reply.
        if message["event"] == "download":
            sink, reply["path"] = tempfile.mkstemp(dir=_temporary_folder())
            status = ask("lfs-download", arguments, sink=sink, errors=errors.fileno(), cwd=os.getcwd())
            os.close(sink)
        elif _is_in_a_push():
            with open(message["path"], "rb") as source:
                status = ask("lfs-upload", arguments, source.fileno(), errors=errors.fileno(), cwd=os.getcwd())
        else:
            return {"error": {"code": 1, "message": _NEEDS_A_PUSH}}
        errors.seek(0)
        why = errors.read().decode(errors="replace").strip() or _NOT_LENT
    return reply if status == 0 else {"error": {"code": 1, "message": why}}


@functools.cache
def _temporary_folder() -> str:
    """git-lfs renames a download into its store, so both must be on one file system."""
    folder = os.path.join(git_folder(), git_says("config", "--path", "lfs.storage") or "lfs", "tmp")
    os.makedirs(folder, exist_ok=True)
    return folder


def _is_in_a_push() -> bool:
    """The hub holds an upload back until its push is allowed, so without a push it would never be sent."""
    pid = os.getppid()
    for _ in range(2):  # A shell may stand between git-lfs and its agent.
        pid, words = _parent_and_words(pid)
        if b"pre-push" in words:
            return True
    return False


def _parent_and_words(pid: int) -> tuple[int, list[bytes]]:
    if sys.platform == "darwin":
        import ctypes

        # `ps` is set-uid there, so no sandbox starts it.
        system, text, size = ctypes.CDLL(None), ctypes.create_string_buffer(1 << 20), ctypes.c_size_t(1 << 20)
        system.sysctl((ctypes.c_int * 3)(_CTL_KERN, _KERN_PROCARGS2, pid), 3, text, ctypes.byref(size), None, None)
        words = text.raw[: size.value].strip(b"\0").split(b"\0")
        system.proc_pidinfo(pid, _SHORT_INFO, ctypes.c_uint64(0), text, _SHORT_INFO_BYTES)
        return int.from_bytes(text.raw[4:8], sys.byteorder), words
    with open(f"/proc/{pid}/cmdline", "rb") as line, open(f"/proc/{pid}/stat", "rb") as status:
        return int(status.read().rpartition(b")")[2].split()[1]), line.read().split(b"\0")
