"""Starting, resuming or forking a thread with the gate in it, and showing that the gate is there."""

import asyncio
import secrets

from bridge.model.adapter import SessionSpec
from bridge.model.errors import HostError, Problem
from bridge_adapters.codex import provided
from bridge_adapters.codex.app_server import AppServer, RpcError
from bridge_adapters.codex.endpoint import Endpoint
from bridge_adapters.codex.forking import fork_params
from bridge_adapters.codex.settings import GATE_TOOL, CodexSettings, listed_hooks, why_gate_is_unsafe
from bridge_adapters.common.schema import Json, as_object, as_text

# Under `untrusted` Codex asks about every command, which is how the gate learns its folder.
_APPROVALS = {"approvalPolicy": "untrusted", "approvalsReviewer": "user"}
TURN_SETTINGS = {**_APPROVALS, "sandboxPolicy": {"type": "dangerFullAccess"}}
"""The hub's wrapper cannot start inside Codex's own sandbox."""

_NO_SUCH_THREAD = ("no rollout found", "invalid session id", "invalid thread id", "not found", "archived")
_OPEN_ELSEWHERE = "This conversation is open in another Codex. Close it in that terminal or editor; nothing is lost."


async def load_thread(server: AppServer, spec: SessionSpec, settings: CodexSettings, config: Json) -> tuple[str, str]:
    """Returns the thread's id and model. Everything is sent on a resume too: Codex keeps none of the overlay."""
    instructions = [as_text(settings.config.get("developer_instructions")), spec.instructions]
    config = config | await asyncio.to_thread(provided.left_to_hub, spec.library, settings.config)
    params = {
        **_APPROVALS,
        # Turns lift this. A thread that starts with power to write marks the project as trusted in the user's config.
        "sandbox": "read-only",
        "cwd": str(spec.cwd),
        "model": spec.model,
        "developerInstructions": "\n\n".join(filter(None, instructions)),
        "config": config if spec.ungated_web else config | {"web_search": "disabled"},
    }
    if spec.fork:
        try:
            reply = await server.request("thread/fork", params | await fork_params(server, spec.fork))
        except RpcError as error:
            raise HostError(Problem.CANNOT_RESUME, str(error)) from error
    elif spec.conversation is None:
        reply = await server.request("thread/start", {**params, "experimentalRawEvents": True})
    else:
        try:
            reply = await server.request(
                "thread/resume", {**params, "threadId": spec.conversation, "excludeTurns": True}
            )
        except RpcError as error:
            if any(words in str(error) for words in _NO_SUCH_THREAD):
                raise HostError(Problem.CANNOT_RESUME, str(error)) from error
            if "active writer" in str(error):
                raise HostError(Problem.HOST_FAILED, _OPEN_ELSEWHERE) from error
            raise
    thread = as_text(as_object(reply.get("thread")).get("id"))
    # Codex ignores what it does not know, and may be held to an administrator's policy.
    if not thread or any(reply.get(key) != value for key, value in _APPROVALS.items()):
        server.tell("thread/unsubscribe", {"threadId": thread})
        raise HostError(Problem.GATE_NOT_LOADED, "Codex did not agree to send its approvals to bridge.")
    if as_object(reply.get("collaborationMode")).get("mode") == "plan":
        await _leave_own_plan_mode(server, thread, reply)
    return thread, as_text(reply.get("model"))


async def _leave_own_plan_mode(server: AppServer, thread: str, resumed: Json) -> None:
    """A thread keeps it from the terminal, and the model would go on refusing to edit in any mode of the hub's."""
    settings = {"model": resumed.get("model"), "reasoning_effort": resumed.get("reasoningEffort")}
    mode = {"mode": "default", "settings": {**settings, "developer_instructions": None}}
    try:
        await server.request("thread/settings/update", {"threadId": thread, "collaborationMode": mode})
    except RpcError:
        server.tell("thread/unsubscribe", {"threadId": thread})
        raise


async def prove_gate(server: AppServer, thread: str, hub_server: str, can_write: bool, endpoint: Endpoint) -> None:
    """Codex must list the hook as trusted for this very thread, and the hook's server must lead to this session."""
    probe = secrets.token_hex(8)
    try:
        hooks = listed_hooks(await server.request("hooks/list", {"threadId": thread}))
        call = {"threadId": thread, "server": hub_server, "tool": GATE_TOOL, "arguments": {"probe": probe}}
        await server.request("mcpServer/tool/call", call)
    except RpcError as error:
        raise HostError(Problem.GATE_NOT_LOADED, f"Codex could not show that the gate is loaded: {error}") from error
    if why := why_gate_is_unsafe(hooks, hub_server, can_write):
        raise HostError(Problem.GATE_NOT_LOADED, why)
    if endpoint.probe != probe:
        raise HostError(Problem.GATE_NOT_LOADED, "Codex's hook does not lead to this session.")
