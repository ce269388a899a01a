"""What the log cannot tell of today's spending: a limit for this day alone, and what deleted sessions had spent."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bridge.hub.context import Context
from bridge.model.errors import StorageError
from bridge.model.spending import Budget, Spent
from bridge.model.textfiles import write_atomically


class Today(BaseModel):
    model_config = ConfigDict(defer_build=True)

    day: date
    budget: Budget | None = None
    deleted: dict[str, Spent] = Field(default_factory=dict)


def read_today(context: Context) -> Today:
    day = date.fromtimestamp(context.clock.now())
    with contextlib.suppress(OSError, ValidationError):  # The limit of config.toml then holds.
        if (stored := Today.model_validate_json(context.data.spending.read_bytes())).day == day:
            return stored
    return Today(day=day)


@contextlib.contextmanager
def changing_today(context: Context) -> Iterator[Today]:
    path = context.data.spending
    try:
        with contextlib.ExitStack() as stack:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            stack.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX)  # Another bridge process may be changing it too.
            yield (today := read_today(context))
            write_atomically(path, today.model_dump_json())
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
