"""Starting, resuming or forking one of OpenCode's sessions."""

import contextlib
from typing import Any
from urllib.parse import quote

from bridge.model.adapter import SessionSpec
from bridge.model.errors import HostError, Problem
from bridge.model.forks import ForkPoint
from bridge_adapters.common.schema import as_count, as_object, as_objects, as_text
from bridge_adapters.opencode.v1.instance import Instance
from bridge_adapters.opencode.v1.server import ServerError


async def open_conversation(instance: Instance, spec: SessionSpec) -> str:
    if spec.conversation:
        if (directory := (await _stored(instance, spec.conversation)).get("directory")) != instance.directory:
            raise HostError(Problem.CANNOT_RESUME, f"OpenCode would run this conversation in {directory}.")
        return spec.conversation
    # A title saves the request in which OpenCode has the model write one.
    title = {"title": f"bridge {spec.id}"}
    created = await _fork(instance, spec.fork) if spec.fork else await instance.request("POST", "/session", title)
    if not (conversation := as_text(as_object(created).get("id"))):
        raise HostError(Problem.HOST_FAILED, "OpenCode did not create a session.")
    if instance.confinement:
        await instance.confinement.begin(created)
    return conversation


def _path(conversation: str) -> str:
    return f"/session/{quote(conversation, safe='')}"


async def _stored(instance: Instance, conversation: str) -> dict[str, Any]:
    if not conversation.startswith("ses"):
        raise HostError(Problem.CANNOT_RESUME, f"{conversation} is not a conversation of OpenCode's.")
    try:
        return as_object(await instance.request("GET", _path(conversation)))
    except ServerError as error:
        if error.status in (400, 404):
            raise HostError(Problem.CANNOT_RESUME, str(error)) from None
        raise


async def _fork(instance: Instance, point: ForkPoint) -> dict[str, Any]:
    """Within one folder. `copying.py` takes a conversation to another."""
    source, path = await _stored(instance, point.conversation), _path(point.conversation)
    undone = as_object(source.get("revert")).get("messageID")  # Its terminal keeps what was undone, for a redo.
    cut = await _first_left_out(instance, point, undone)
    created = as_object(await instance.request("POST", f"{path}/fork", {"messageID": cut} if cut else {}))
    if cut is None and (cut := await _first_left_out(instance, point, undone)):
        # The source got a prompt meanwhile, which the copy may hold.
        await _delete(instance, created)
        created = as_object(await instance.request("POST", f"{path}/fork", {"messageID": cut}))
    # A fork loses the rules of its source. What they deny stays denied.
    if denials := [rule for rule in as_objects(source.get("permission")) if rule.get("action") == "deny"]:
        created = as_object(await instance.request("PATCH", _path(as_text(created.get("id"))), {"permission": denials}))
    return created


async def _first_left_out(instance: Instance, point: ForkPoint, undone: object) -> str | None:
    messages = as_objects(await instance.request("GET", f"{_path(point.conversation)}/message"))
    for info in (as_object(each.get("info")) for each in messages):
        began = as_count(as_object(info.get("time")).get("created")) / 1000
        if (undone and info.get("id") == undone) or (info.get("role") == "user" and point.leaves_out(began)):
            return as_text(info.get("id"))
    return None


async def _delete(instance: Instance, created: dict[str, Any]) -> None:
    with contextlib.suppress(HostError):
        await instance.request("DELETE", _path(as_text(created.get("id"))))
