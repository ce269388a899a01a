"""The hub, its hosts and the folders around it."""

import asyncio
from pathlib import Path
from typing import Literal

from pydantic import Field

from bridge import __version__
from bridge.hub.hosts.pool import find_program
from bridge.hub.hub import Hub
from bridge.hub.live_check import LiveCheck, check_live
from bridge.hub.machine.folders import FolderQuery, Folders, list_folders
from bridge.hub.settings.home import home_of
from bridge.model.adapter import ModelInfo
from bridge.model.modes import Mode
from bridge.model.records import Record
from bridge.model.requests import HostStatus
from bridge.sandbox.probe import SandboxStatus
from bridge.server.guard import HEALTH_PATH
from bridge.server.routing import Routes

routes = Routes()

Feature = Literal["memory", "style", "machines"]


class Health(Record):
    ok: bool
    version: str


class KnownHost(Record):
    name: str
    title: str
    installed: bool


class About(Record):
    version: str
    demo: bool = Field(description="Whether the model is the scripted one.")
    sandbox: SandboxStatus
    hosts: list[KnownHost]
    modes: dict[Mode, str] = Field(description="A line on what each allows, in rising order.")
    default_mode: Mode = Field(description="Of a session that is started without one.")
    max_mode: Mode = Field(description="A request above it is folded to it.")
    recommended_mode: Mode | None = Field(description="Null with no sandbox, or if `default_mode` is set.")
    home: str
    in_use: list[Feature] = Field(description="The features that have stored something.")


class HostList(Record):
    hosts: list[HostStatus]


class ModelList(Record):
    models: list[ModelInfo]


@routes.route("GET", HEALTH_PATH)
async def health() -> Health:
    """Needs no token."""
    return Health(ok=True, version=__version__)


@routes.route("GET", "/api/hub")
async def about(hub: Hub) -> About:
    """How this hub is set up."""
    context, data = hub.context, hub.context.data
    recommends = context.sandbox.available and "default_mode" not in context.config.model_fields_set
    folders: dict[Feature, Path] = {"memory": data.memory, "style": data.style, "machines": data.machines}
    return About(
        version=__version__,
        demo=context.demo,
        sandbox=context.sandbox,
        hosts=[
            KnownHost(name=host.name, title=host.title, installed=bool(find_program(host, context.env, context.data)))
            for host in context.hosts
        ],
        modes={mode: mode.summary for mode in Mode},
        default_mode=context.config.default_mode,
        max_mode=context.config.max_mode,
        recommended_mode=Mode.WORKSPACE if recommends else None,
        home=str(home_of(context.env)),
        in_use=[name for name, folder in folders.items() if folder.exists()],
    )


@routes.route("GET", "/api/hosts")
async def list_hosts(hub: Hub) -> HostList:
    """Asks each host for its version and login, and proves a program's gate the first time. That takes seconds."""
    return HostList(hosts=await hub.host_statuses())


@routes.route("GET", "/api/hosts/{host}/models")
async def list_models(hub: Hub, host: str) -> ModelList:
    """The models that the host offers."""
    return ModelList(models=await hub.models(host))


@routes.route("POST", "/api/hosts/{host}/live-check")
async def live_check(hub: Hub, host: str) -> LiveCheck:
    """Runs one short turn on the person's own login, in a scratch project. It uses their plan, so ask them first."""
    return await check_live(hub, host)


@routes.route("GET", "/api/folders")
async def folders(hub: Hub, query: FolderQuery) -> Folders:
    """For choosing a workspace."""
    return await asyncio.to_thread(list_folders, query, hub.context.env)
