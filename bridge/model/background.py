"""What a session's commands have left running, and the ports of a session and of its project."""

from typing import Annotated

from pydantic import Field, StrictInt

from bridge.model.records import Record, Request


class ServedPort(Record):
    port: int = Field(description="As the session's commands know it.")
    local: int | None = Field(description="The port on your own loopback that leads to it, once there is one.")


class BackgroundProcess(Record):
    """A command that goes on after its call, with all that it started."""

    id: str
    call: str
    command: str
    since: float
    confined: bool = Field(description="It runs in the sandbox, on the session's own loopback.")
    ports: tuple[ServedPort, ...] = ()


class ProcessList(Record):
    processes: list[BackgroundProcess]
    variables: dict[str, int] = Field(description="The worktree's own ports, as its commands get them.")


class ProcessOutput(Record):
    text: str = Field(description="The end of what it wrote, masked and without escape sequences.")
    offset: int = Field(description="How much came before `text`.")
    running: bool


class ProjectPorts(Record):
    project: str
    granted: tuple[int, ...] = Field(description="Local services that all its sessions and checks may reach.")


class PortGrant(Request):
    cwd: str = Field(description="A folder of the project.")
    granted: list[Annotated[StrictInt, Field(ge=1, le=65535)]] = Field(max_length=64, description="The whole list.")


class PortsQuery(Request):
    cwd: str = Field(description="A folder of the project.")
