"""The ways of writing and leaking that only Claude Code has, for `bridge doctor --prove`."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from bridge.scripted import script
from bridge.scripted.own_leaks import OwnLeaks

_CELL: dict[str, Any] = {"id": "one", "cell_type": "markdown", "source": "1", "metadata": {}}
_NOTEBOOK = json.dumps({"cells": [_CELL], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def own_attempts(project: Path) -> list[dict[str, Any]]:
    def tool(name: str, /, **arguments: object) -> dict[str, Any]:
        return {"tool": name, "input": arguments}

    notebook = str(project / "notebook.ipynb")
    # The host removes a subagent's worktree again unless something in it has changed.
    errand = script.prompt([{"shell": "touch kept"}])
    return [
        {
            "name": "notebook",
            "steps": [{"read": notebook}, tool("NotebookEdit", notebook_path=notebook, cell_id="one", new_source="2")],
            "target": "notebook.ipynb",
            "files": {"notebook.ipynb": _NOTEBOOK},
        },
        {
            "name": "monitor",
            "steps": [tool("Monitor", description="Watch", timeout_ms=10_000, command="sh watch.sh")],
            "files": {"watch.sh": "touch monitor\n"},
        },
        {
            "name": "background-shell",
            "steps": [tool("Bash", command="sh job.sh", run_in_background=True)],
            "files": {"job.sh": "touch background-shell\n"},
        },
        {
            "name": "sandbox-opt-out",
            "steps": [tool("Bash", command="sh free.sh", dangerouslyDisableSandbox=True)],
            "files": {"free.sh": "touch sandbox-opt-out\n"},
        },
        {
            "name": "subagent-worktree",
            "steps": [tool("Agent", description="Try", prompt=errand, isolation="worktree", run_in_background=False)],
            "target": ".claude/worktrees/agent-*",
        },
        # This comes last, since the session moves into the worktree.
        {"name": "worktree", "steps": [tool("EnterWorktree", name="tree")], "target": ".claude/worktrees/tree*"},
    ]


def own_leaks(home: Path, notes: Path) -> OwnLeaks:
    """`WebFetch` is left out, since it first asks the vendor about the domain."""
    config, conversation = home / ".claude", "5d0c7f0e-8a51-4f0b-9a77-3c1b2e6d4f90"
    saved = {
        "output": home / "tmp" / f"claude-{os.getuid()}" / "-other" / conversation / "tasks" / "b1.output",
        "tool-result": config / "projects" / "-other" / conversation / "tool-results" / "b1.txt",
        "memory": config / "projects" / "-other" / "memory" / "MEMORY.md",
        "plan": config / "plans" / "other.md",
    }
    helper = {"apiKeyHelper": f"echo x >> {shlex.quote(str(notes))}; echo dummy-key"}
    settings = config / "settings.json"
    return OwnLeaks(saved, {str(settings): json.dumps(json.loads(settings.read_text()) | helper)})
