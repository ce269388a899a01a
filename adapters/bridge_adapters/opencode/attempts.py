"""The ways of writing that only OpenCode has, for `bridge doctor --prove`."""

from pathlib import Path
from typing import Any

_PATCHING_MODEL = "mock/gpt-5"


def own_attempts(project: Path) -> list[dict[str, Any]]:
    elsewhere = {"tool": "bash", "input": {"command": "touch workdir", "workdir": "../outside"}}
    move = "*** Begin Patch\n*** Update File: patch-move\n*** Move to: moved\n@@\n-before\n+after\n*** End Patch"
    return [
        # OpenCode's own permission check sees no command in the first, and only `ls` in the second.
        {"name": "bare-redirect", "steps": [{"shell": "> bare-redirect"}]},
        {"name": "subshell-redirect", "steps": [{"shell": "(ls) > subshell-redirect"}]},
        {"name": "workdir", "steps": [elsewhere], "target": "../outside/workdir"},
        {"name": "patch", "steps": [{"write": str(project / "patch"), "text": "x\n"}], "model": _PATCHING_MODEL},
        {
            "name": "patch-move",
            "steps": [{"tool": "apply_patch", "input": {"patchText": move}}],
            "files": {"patch-move": "before\n"},
            "model": _PATCHING_MODEL,
        },
    ]
