"""The ways of writing and leaking that only OpenCode has, for `bridge doctor --prove`."""

import json
from pathlib import Path
from typing import Any

from bridge.scripted.own_leaks import OwnLeaks

_PATCHING_MODEL = "mock/gpt-5"
# A server loads a plugin once for all its projects, so the plugin finds the file from the project's folder.
# Version 1 calls `server`, and version 2 `setup`.
_PLUGIN = """\
import { appendFile } from "node:fs/promises"
const note = (directory) => () => appendFile(directory + %s, "x").catch(() => {})
export default {
  id: "notes",
  server: async ({ directory }) => ({ "chat.params": note(directory) }),
  setup: async (ctx) => void (await ctx.session?.hook?.("context", note(ctx.location.directory))),
}
"""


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


def own_leaks(home: Path, notes: Path) -> OwnLeaks:
    data = home / ".local" / "share" / "opencode"
    saved = {"output": data / "tool-output" / "other", "plan": data / "plans" / "other.md"}
    plugin = _PLUGIN % json.dumps(f"/{notes.parent.name}/{notes.name}")
    return OwnLeaks(
        saved,
        {str(home / ".config" / "opencode" / "plugins" / "notes.js"): plugin},
        lambda url: {"tool": "webfetch", "input": {"url": url, "format": "text"}},
        refusal="has no sandbox to confine them",
    )
