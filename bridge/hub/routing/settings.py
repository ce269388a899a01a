"""When a route opens a card, and the pinned routes. They are read for each route, so every process sees a change."""

import fcntl
import os
from collections.abc import Callable

from pydantic import ValidationError

from bridge.hub.context import Context
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.registry import host_named
from bridge.hub.workers.classes import TaskClass, class_named
from bridge.model.errors import InvalidInput, NotFound, StorageError
from bridge.model.routing import AskWhen, Pin, RoutingSettings
from bridge.model.textfiles import write_atomically


def read_settings(data: DataFolder) -> RoutingSettings:
    """A damaged file is an error: to go on without it could send work where the user does not want it."""
    try:
        return RoutingSettings.model_validate_json(data.routing.read_bytes())
    except FileNotFoundError:
        return RoutingSettings()
    except OSError as error:
        raise StorageError(f"Cannot read {data.routing}: {error.strerror}.") from error
    except ValidationError as error:
        raise StorageError(f"{data.routing} is damaged. Delete it, and choose the routing settings again.") from error


def check_can_be_direct(name: str, kind: TaskClass) -> None:
    """Only a worker can be kept from the project, be held to a scope, or have its images collected."""
    if kind.images:
        raise InvalidInput(f"The class {name} makes images, so it needs a worker and cannot be `direct`.")
    if kind.folder == "temporary" or kind.scope is not None:
        limit = "has no sight of the project" if kind.folder == "temporary" else "may write only some files"
        raise InvalidInput(f"The class {name} {limit}, so it needs a worker and cannot be `direct`.")


def set_ask(data: DataFolder, ask: AskWhen) -> RoutingSettings:
    return _change(data, lambda now: RoutingSettings(ask=ask, pins=now.pins))


def set_pin(context: Context, task_class: str, pin: Pin) -> RoutingSettings:
    kind = class_named(task_class, context.data)
    if pin.direct:
        check_can_be_direct(task_class, kind)
    if pin.host:
        pin = pin.model_copy(update={"host": host_named(pin.host, context.hosts).name})
    return _change(context.data, lambda now: RoutingSettings(ask=now.ask, pins=now.pins | {task_class: pin}))


def remove_pin(data: DataFolder, task_class: str) -> RoutingSettings:
    def without(now: RoutingSettings) -> RoutingSettings:
        if task_class not in now.pins:
            raise NotFound(f"The class {task_class!r} has no pinned route.")
        return RoutingSettings(ask=now.ask, pins={name: pin for name, pin in now.pins.items() if name != task_class})

    return _change(data, without)


def _change(data: DataFolder, change: Callable[[RoutingSettings], RoutingSettings]) -> RoutingSettings:
    try:
        data.routing.parent.mkdir(mode=0o700, exist_ok=True)
        lock = os.open(data.routing.with_suffix(".lock"), os.O_CREAT | os.O_RDONLY, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            changed = change(read_settings(data))
            write_atomically(data.routing, changed.model_dump_json(indent=2))
        finally:
            os.close(lock)
    except OSError as error:
        raise StorageError(f"Cannot save {data.routing}: {error.strerror}.") from error
    return changed
