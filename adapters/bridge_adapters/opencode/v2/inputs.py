"""The inputs of version 2's built-in tools, where they are not version 1's."""

from typing import Annotated, Any

from bridge_adapters.common.schema import DECISIVE_PATH, DECISIVE_SWITCH, Decisive
from bridge_adapters.opencode.schemas import _CamelCase


class OpenCodeShellInput(_CamelCase):
    command: str
    workdir: Annotated[str | None, DECISIVE_PATH] = None
    description: Any = None


class PathInput(_CamelCase):
    path: str


class PathWriteInput(PathInput):
    content: str


class PathEditInput(PathInput):
    old_string: str
    new_string: str
    replace_all: Annotated[bool | None, DECISIVE_SWITCH] = None


class SubagentInput(_CamelCase):
    session_id: Annotated[str | None, Decisive(str, "session|task")] = None


class ImageInput(_CamelCase):
    prompt: str
    images: Annotated[list[str] | None, Decisive(list, looks_like=bool)] = None
    model: Annotated[str | None, Decisive(str, "model|provider")] = None
    path: str | None = None
