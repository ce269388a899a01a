"""What the person last sent in a project, for the up arrow.

It comes from the log, so it holds no key's value, and a deleted session takes its messages along.
"""

import contextlib
import os

from pydantic import Field

from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import InvalidInput
from bridge.model.records import Record, Request
from bridge.store import reports
from bridge.store.log import EventLog

_MAX_MESSAGES = 200
_MAX_LENGTH = 20_000


class RecentQuery(Request):
    cwd: str = Field(description="The project's folder, or that of a session's worktree.")


class RecentMessages(Record):
    messages: list[str] = Field(description="The newest first, and each once.")


def recent_messages(data: DataFolder, query: RecentQuery) -> RecentMessages:
    """Blocks."""
    if not os.path.isabs(query.cwd) or "\0" in query.cwd:
        raise InvalidInput("`cwd` must be an absolute path.")
    folder = os.path.realpath(query.cwd)
    with contextlib.closing(EventLog(data.database)) as log:
        sessions = log.sessions()
        project = next((each.project for each in sessions if each.cwd == folder), folder)
        ids = [each.id for each in sessions if each.project == project]
        return RecentMessages(messages=reports.typed_messages(log, ids, _MAX_LENGTH, _MAX_MESSAGES))
