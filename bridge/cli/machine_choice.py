"""The machine that the present command is for, and the names by which its sessions and cards are known here."""

import re

import click

from bridge.model.errors import InvalidInput

_KEY = "bridge.machine"
_QUALIFIED = re.compile(r"([a-z0-9][a-z0-9-]*):(.*)", re.DOTALL)

SESSION_COMMANDS = (
    *("attach", "send", "stop", "grant", "continue", "refuse-cards", "resume", "preview", "ps", "undo", "overrule"),
    *("diff", "revert", "commit", "merge", "resolve", "discard", "push", "verify", "setup", "fork", "export", "rm"),
    *("keys", "files", "images", "budget", "answer", "run", "dispatch", "audit", "pr"),
)
"""These take a session or a card, whose name can say which machine it is on."""
REMOTE_COMMANDS = (
    *SESSION_COMMANDS,
    "ls",
    "cards",
    "new",
    "limits",
    "ports",
    "schedule",
    "hosts models",
    "hosts agents",
)
"""These do all their work through the API. Others read this machine's files, or run what the hub names."""


def chosen_machine() -> str | None:
    """None for this one."""
    context = click.get_current_context(silent=True)
    return context.meta.get(_KEY) if context else None


def choose_machine(name: str) -> None:
    if (chosen := click.get_current_context().meta.setdefault(_KEY, name)) != name:
        raise InvalidInput(f"That names both {chosen} and {name}. A command works on one machine.")


def split_name(name: str) -> tuple[str | None, str]:
    """The machine and the id in `MACHINE:ID`."""
    return (found[1], found[2]) if (found := _QUALIFIED.fullmatch(name)) else (None, name)


def qualified(id: str, machine: str | None = None) -> str:
    """An id as a person must type it. Another machine's is never shown bare, since it could pass for a local one."""
    machine = machine or chosen_machine()
    return f"{machine}:{id}" if machine and split_name(id)[0] != machine else id


def with_machine(record: dict[str, object]) -> dict[str, object]:
    """For JSON output, whose ids stay as the hub gave them."""
    return record | {"machine": machine} if (machine := chosen_machine()) else record
