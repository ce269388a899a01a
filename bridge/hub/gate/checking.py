"""Deciding on a call that nobody makes. It needs no running hub, and changes nothing on the disk."""

import os
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from bridge.hub.context import Context
from bridge.hub.gate.shown_plan import shown_plan
from bridge.hub.git.differences import printable
from bridge.hub.machine.places import in_home
from bridge.hub.settings.registry import host_named
from bridge.model import calls
from bridge.model.decisions import Effect, Ruling, RunPlan, SandboxKind
from bridge.model.errors import InvalidInput
from bridge.model.modes import Mode
from bridge.model.records import Record, Request
from bridge.model.sessions import Session
from bridge.policy.decide import decide
from bridge.policy.facts import Facts
from bridge.policy.run_plan import plan_run
from bridge.policy.touches import command_in

_NO_SESSION = "check"


class McpCall(Record):
    server: str
    tool: str = Field(min_length=1)
    annotations: dict[str, Any] | None = None
    input: dict[str, Any] | None = None


class Subject(Record):
    """The call to decide on. Other fields are ignored, so that a line can carry its own notes."""

    shell: str | None = Field(default=None, description="A shell command.")
    mcp: McpCall | None = None
    host: str | None = Field(default=None, description="The host that sent `packet`.")
    packet: dict[str, Any] | None = Field(default=None, description="A hook or permission packet.")

    @model_validator(mode="after")
    def _one_call(self) -> Self:
        if [self.shell, self.mcp, self.packet].count(None) != 2:
            raise PydanticCustomError("subject", "Give one of `shell`, `mcp`, or `host` with `packet`")
        if self.packet is not None and self.host is None:
            raise PydanticCustomError("subject", "`host` is required with `packet`")
        return self


class CheckRequest(Subject):
    """A call, and either the session or the folder in which to imagine it."""

    model_config = Request.model_config

    mode: Mode | None = Field(default=None, description="If left out, the session's, or else `default_mode`.")
    cwd: str | None = Field(default=None, description="The workspace, as an absolute path. It need not exist.")
    session: str | None = Field(default=None, description="Takes the workspace and added folders from this session.")


class Checked(Record):
    effect: Effect
    decision: Ruling
    rule: str
    reason: str
    paths: tuple[str, ...]
    mode: Mode
    sandbox: bool = Field(description="Whether it is a command that the sandbox would confine if it ran with no card.")
    run: RunPlan | None = Field(description="What a command gets, after an approval if it needs one.")
    run_summary: str | None = Field(description="`run`, in words.")


class Checker:
    def __init__(self, context: Context, mode: Mode, facts: Facts) -> None:
        self._context = context
        self.mode = mode
        self.facts = facts

    @classmethod
    def in_folder(cls, context: Context, cwd: str, mode: Mode | None) -> Self:
        """As a new session there would decide."""
        mode = mode or context.config.default_mode
        places = context.places(absolute_path(cwd, "cwd", context), _NO_SESSION)
        return cls(context, mode, context.facts(places, Mode.ASK if mode is Mode.PLAN else mode))

    @classmethod
    def in_session(cls, context: Context, session: Session, mode: Mode | None) -> Self:
        return cls(context, mode or session.mode, context.facts_of(session, context.places_of(session)))

    def check(self, subject: Subject) -> Checked:
        call = self._call(subject).with_arguments()
        decision = decide(call.action, self.mode, replace(self.facts, call=call))
        is_command = command_in(call.action) is not None
        plan = plan_run(decision, self.mode, decision.approver, has_sandbox=self.facts.sandboxed)
        run = shown_plan(decision, self.mode, self.facts) if is_command else None
        return Checked(
            effect=decision.effect,
            decision=decision.ruling,
            rule=decision.rule,
            reason=printable(decision.reason),
            paths=tuple(map(printable, decision.paths)),
            mode=self.mode,
            sandbox=is_command and plan.sandbox is SandboxKind.CONFINED,
            run=run,
            run_summary=run.summary if run else None,
        )

    def _call(self, subject: Subject) -> calls.Call:
        if subject.shell is not None:
            return calls.Call("", "", calls.Shell(subject.shell))
        if mcp := subject.mcp:
            if mcp.server == calls.HUB_SERVER:
                return calls.Call("", "", calls.HubTool(mcp.tool), mcp.input or {})
            return calls.Call("", "", calls.Mcp(mcp.server, mcp.tool, mcp.input or {}, mcp.annotations))
        return host_named(subject.host or "", self._context.hosts).read_packet(subject.packet or {})


def absolute_path(path: str, field: str, context: Context) -> str:
    whole = in_home(path, context.env)
    if not os.path.isabs(whole) or "\0" in whole:
        raise InvalidInput(f"`{field}` must be an absolute path, not {path!r}.")
    return whole
