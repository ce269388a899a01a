"""Writing a Claude Code user's configuration, and reading what a turn did."""

import json

from bridge.model.events import ToolFinished


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def update(path, **fields):
    put(path, json.loads(path.read_text()) | fields)


def user_settings(rig, **fields):
    update(rig.home / ".claude" / "settings.json", **fields)


def trust(rig):
    update(rig.home / ".claude.json", projects={str(rig.workspace): {"hasTrustDialogAccepted": True}})


def hook(command):
    return [{"hooks": [{"type": "command", "command": command}]}]


def hook_answer(event, **fields):
    return f"echo '{json.dumps({'hookSpecificOutput': {'hookEventName': event, **fields}})}'"


def outputs(link):
    return [event.output for event in link.of(ToolFinished)]
