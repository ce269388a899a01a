"""The commands that can be typed after a slash, and what the built-in ones answer."""

from typing import Literal

from pydantic import Field

from bridge.model.modes import Mode
from bridge.model.records import Record, Request


class SlashCommand(Record):
    name: str = Field(description="Without the slash.")
    description: str
    argument_hint: str = ""
    kind: Literal["builtin", "command", "skill"]
    source: str = Field(description="`bridge`, or the host that it was written for.")
    scope: str | None = Field(default=None, description="Whose it is, as in the library. Null for a built-in one.")


class SlashCommands(Record):
    commands: list[SlashCommand] = Field(description="The built-in ones first.")


class InFolder(Request):
    cwd: str = Field(description="The workspace: an absolute path, or one that starts with `~`.")


class CommandQuery(InFolder):
    host: str | None = Field(default=None, description="Where two hosts' commands share a name, this one's wins.")


class FirstMessage(InFolder):
    host: str
    mode: Mode | None = Field(default=None, description="If left out, the hub's `default_mode`, or else `ask`.")
    text: str


class ContextUse(Record):
    tokens: int | None = Field(description="The conversation's size at the model's last answer, if that is known.")
    window: int | None = Field(description="The most that the model takes, if the host says.")
    compactions: int


def _builtin(name: str, argument_hint: str, description: str) -> SlashCommand:
    return SlashCommand(
        name=name, argument_hint=argument_hint, description=description, kind="builtin", source="bridge"
    )


BUILTINS = (
    _builtin("plan", "[TASK]", "Enter plan mode"),
    _builtin("build", "[MESSAGE]", "Approve the plan that is waiting, or leave plan mode"),
    _builtin("mode", "[MODE [MESSAGE]]", "Show or set the mode"),
    _builtin("model", "[MODEL]", "List the host's models, or choose one"),
    _builtin("effort", "[LEVEL]", "Show or set how hard the model thinks"),
    _builtin("agent", "[NAME]", "List the host's own agents, or choose one"),
    _builtin("compact", "[FOCUS]", "Summarise the conversation to make room"),
    _builtin("context", "", "Show how full the model's context is, and what it was given"),
    _builtin("review", "[WHAT]", "Review the uncommitted changes, or a branch, a commit or some files"),
    _builtin("init", "[WISHES]", "Write or improve the project's instructions for agents"),
    _builtin("new", "[MESSAGE]", "Start an empty conversation in the same folder, with the same settings"),
    _builtin("fork", "", "Go on in a copy of the conversation"),
    _builtin("undo", "[files|conversation]", "Take back the last turn"),
    _builtin("redo", "", "Undo the last rewind"),
    _builtin("help", "[COMMAND]", "List the commands"),
)
BUILTIN_NAMES = frozenset(command.name for command in BUILTINS)
"""No command of the user's or a project's can take one of these."""
MODE_COMMANDS = ("plan", "build", "mode")
TASK_COMMANDS = ("review", "init")
REWIND_COMMANDS = ("undo", "redo")
