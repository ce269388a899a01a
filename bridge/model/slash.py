"""The commands that can be typed after a slash, and what the built-in ones answer."""

from typing import Literal

from pydantic import Field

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


class ContextUse(Record):
    tokens: int | None = Field(description="The conversation's size at the model's last answer, if that is known.")
    window: int | None = Field(description="The most that the model takes, if the host says.")
    compactions: int
