"""Task classes: the shipped ones, with the user's classes.toml laid over them. Both are read at each dispatch."""

import re
import tomllib
from importlib import resources
from typing import Annotated, Literal

from pydantic import Field, StrictBool, ValidationError

from bridge.hub.settings.config import AnyCase, read_toml
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.choices import AgentName, Effort
from bridge.model.errors import InvalidInput
from bridge.model.images import ImageSource
from bridge.model.modes import Mode
from bridge.model.records import Request
from bridge.model.validation import explain, must_be
from bridge.model.workers import Glob, ModelId

_NAME = r"[a-z][a-z0-9-]{0,40}"


class TaskClass(Request):
    description: str = ""
    host: Annotated[str, AnyCase] = Field(default="parent", description="A host, `parent`, or `other`.")
    model: ModelId | dict[str, ModelId] | None = Field(default=None, description="One, `fast`, or one for each host.")
    effort: Annotated[Effort, AnyCase] | None = None
    agent: AgentName | dict[str, AgentName] | None = Field(default=None, description="One, or one for each host.")
    mode: Annotated[Mode, AnyCase] = Mode.WORKSPACE
    runs_tests: StrictBool = Field(default=False, description="In `read-only`, it runs commands on a throwaway layer.")
    playbook: Annotated[str, Field(pattern=f"^({_NAME})?$"), must_be("a playbook's name, such as code")] | None = None
    instructions: str = ""
    folder: Annotated[Literal["project", "temporary"], AnyCase] = "project"
    scope: tuple[Glob, ...] | None = None
    images: Annotated[ImageSource, AnyCase] | None = Field(default=None, description="Its results are images.")

    def model_on(self, host: str) -> str | None:
        return self.model.get(host) if isinstance(self.model, dict) else self.model

    def agent_on(self, host: str) -> str | None:
        return self.agent.get(host) if isinstance(self.agent, dict) else self.agent


def task_classes(data: DataFolder) -> dict[str, TaskClass]:
    """A broken file is an error: to go on without it could run a task with more power than the user set."""
    shipped = tomllib.loads(resources.files("bridge_playbooks").joinpath("classes.toml").read_text("utf-8"))
    own = read_toml(data.classes)
    classes = {}
    for name in shipped | own:
        if not (re.fullmatch(_NAME, name) and isinstance(own.get(name, {}), dict)):
            raise InvalidInput(f"{data.classes}: `{name}` must be a table, such as [docs], with a lower-case name.")
        try:
            classes[name] = TaskClass.model_validate(shipped.get(name, {}) | own.get(name, {}))
        except ValidationError as error:
            problem = explain(error, TaskClass.model_fields, "setting")
            raise InvalidInput(f"{data.classes}, in [{name}]: {problem}") from error
    return classes


def class_named(name: str, data: DataFolder) -> TaskClass:
    classes = task_classes(data)
    if name not in classes:
        raise InvalidInput(f"`class` must be one of {', '.join(classes)}, not {name!r}.")
    return classes[name]
