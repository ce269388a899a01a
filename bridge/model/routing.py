"""Routed sessions, whose model says who is to do each request before any work on it begins."""

from typing import Literal, Self

from pydantic import Field, StrictBool, model_validator

from bridge.model.choices import Effort
from bridge.model.records import Record, Request
from bridge.model.workers import ModelId

ROUTE_RULE = "choose-route"
"""The `rule` of a route's card."""
UNROUTED_RULE = "unrouted"
"""The `rule` of a call that was refused because its turn has no route."""
MAX_REFUSALS = 8

AskWhen = Literal["always", "unsure", "never"]


class Assignee(Record):
    host: str
    model: str | None = Field(default=None, description="Null for the default.")
    effort: Effort | None = None


class ChosenRoute(Assignee):
    task_class: str
    summary: str
    confidence: float | None = Field(default=None, description="From 0 to 1, if the model gave one.")
    direct: bool = Field(description="The session does the work itself, on its own host and model.")
    by: Literal["model", "pin", "person"] = Field(description="Who had the last word on where the work goes.")
    worker: str | None = None
    stronger: Assignee | None = Field(default=None, description="What is suggested if the worker fails.")


class TurnRouting(Record):
    """How far the present or last turn of a routed session has come."""

    open: bool = Field(default=False, description="It has a direct route, so its calls are decided as usual.")
    handed_over: bool = Field(default=False, description="A route of it led to a worker, so reads pass as well.")
    refusals: int = Field(default=0, description="Calls that were refused for want of a route.")
    asked: bool = Field(default=False, description="A route of it went to a card, so its later ones do too.")


class Pin(Request):
    """Where a class always goes: to the session itself, or to a worker on `host`."""

    direct: StrictBool = False
    host: str | None = None
    model: ModelId | None = Field(default=None, description="If left out, the class's.")
    effort: Effort | None = None

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if self.direct == bool(self.host) or (self.direct and (self.model or self.effort)):
            raise ValueError("Give either `direct`, or a `host` with any of `model` and `effort`")
        return self


class RoutingSettings(Record):
    ask: AskWhen = Field(default="unsure", description="When a route opens a card.")
    pins: dict[str, Pin] = Field(default_factory=dict, description="By task class.")


class RoutingChange(Request):
    ask: AskWhen
