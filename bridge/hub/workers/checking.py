"""Checking a worker's result, and sending a failure back to it."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING

from bridge.hub.checks.wording import failure_for_model
from bridge.hub.control.project_file import project_config
from bridge.hub.session.cuts import was_unattended
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.registry import SessionRegistry
from bridge.model.checks import CheckRun
from bridge.model.errors import InvalidInput
from bridge.model.events import CheckChanged
from bridge.model.workers import Result

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


class ResultChecker:
    """One run's."""

    def __init__(self) -> None:
        self._sent_back: list[CheckRun] = []
        self._retries = 0
        self._is_called_off = False

    def call_off(self) -> None:
        self._is_called_off = True

    async def checked(
        self, registry: SessionRegistry, live: LiveSession, result: Result, is_stopped: Callable[[], bool]
    ) -> Result:
        """Only a claim to be done is put to the test, and only if it comes with changes."""
        if result.status != "done" or not (result.files_changed or self._sent_back):
            return self._with_last(live, result)
        try:
            config = await asyncio.to_thread(project_config, registry.context, live.state)
        except InvalidInput as error:
            live.journal.record(CheckChanged(check=CheckRun(state="skipped", command="", cause=str(error))))
            return result.model_copy(update={"check": live.state.check})
        if not config.settings.check or self._is_called_off or is_stopped():
            return result
        self._retries = config.settings.retries
        await live.runs.begin_check(config, len(self._sent_back)).wait()
        return result.model_copy(update={"check": live.state.check})

    def _with_last(self, live: LiveSession, result: Result) -> Result:
        """A worker that gives up after a failure must not be rid of it."""
        if not (self._sent_back and live.state.check):
            return result
        return result.model_copy(
            update={"check": live.state.check.model_copy(update={"sent_back": len(self._sent_back)})}
        )

    def message_back(self, live: LiveSession, result: Result) -> Outgoing | None:
        """None once the retries are used up, or if the last one changed nothing."""
        check = result.check
        if self._is_called_off or result.status != "done" or not check or check.state != "failed":
            return None
        if len(self._sent_back) >= self._retries or any(check.token == each.token for each in self._sent_back[-1:]):
            return None
        self._sent_back.append(check)
        return failure_message(live, check, was_unattended(live.journal.log, live.state.id))


def failure_message(live: LiveSession, check: CheckRun, unattended: bool = False) -> Outgoing:
    """It is no person's word, even if one asked for it, so nothing in it is expanded or counts as given."""
    key = f"check-{secrets.token_hex(8)}"
    return Outgoing("agent", failure_for_model(check), key=key, unattended=unattended, untrusted=live.state.untrusted)
