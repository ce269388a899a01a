"""Work that was cut off because the hub or its host ended."""

from typing import Literal

from pydantic import Field

from bridge.model.records import Record

MAX_RESUMES = 2
CutBy = Literal["crash", "shutdown", "host"]


class CutCall(Record):
    call: str
    tool: str
    title: str
    state: Literal["unknown", "waiting", "finished"] = Field(
        description="`unknown` may have run in full, in part or not at all. `waiting` had no answer, and did not run. "
        "`finished` succeeded so late that its host may not have saved that."
    )


class WorkCut(Record):
    by: CutBy
    text: str = Field(description="For the person: what happened, and what comes next.")
    calls: tuple[CutCall, ...] = ()
    resumes: bool = Field(default=False, description="It goes on by itself.")
    gave_up: bool = Field(default=False, description="It has resumed twice already, so it does not again.")

    @property
    def holds_results(self) -> bool:
        """A worker's result must not be a way around Continue, unless it is all that the session waited for."""
        under_way = [each.tool for each in self.calls if each.state != "finished"]
        only_waited = bool(under_way) and all(tool.endswith("worker_wait") for tool in under_way)
        return self.gave_up or not (self.by == "host" or only_waited)
