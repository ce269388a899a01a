"""The services that a channel can use, and a channel's settings."""

import importlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import SecretStr, ValidationError

from bridge.chat.owners import identity_of
from bridge.chat.store import make_private_folder
from bridge.chat.transport import Transport
from bridge.model.channels import SETUP_FILE, ChannelName
from bridge.model.chat import ChannelSettings, TelegramSettings, WhatsAppCloudSettings, WhatsAppSettings
from bridge.model.errors import InvalidInput, StorageError
from bridge.model.textfiles import write_atomically
from bridge.model.validation import explain

MakeTransport = Callable[[ChannelSettings, Path, Mapping[str, str]], Transport]

_BAN_RISK = (
    "Linking uses an unofficial client, which breaks WhatsApp's terms. Accounts have been warned and banned for that, "
    "even for a few replies a day. Link a spare number that you can afford to lose. A linked device receives all of "
    "the account's chats; bridge acts only on its owners' and writes to nobody else."
)


@dataclass(frozen=True, slots=True)
class ChannelKind:
    title: str
    settings: type[ChannelSettings]
    transport: str
    risk: str | None = None
    """Nothing connects until the person has accepted it."""


KINDS: dict[ChannelName, ChannelKind] = {
    "telegram": ChannelKind("Telegram", TelegramSettings, "Telegram"),
    "whatsapp_cloud": ChannelKind("WhatsApp Cloud API", WhatsAppCloudSettings, "WhatsAppCloud"),
    "whatsapp": ChannelKind("WhatsApp linked device", WhatsAppSettings, "LinkedDevice", _BAN_RISK),
}


def load_transport(name: ChannelName) -> MakeTransport:
    """Blocks."""
    return cast(
        MakeTransport, getattr(importlib.import_module(f"bridge.chat.transports.{name}"), KINDS[name].transport)
    )


def checked_settings(name: ChannelName, given: object) -> ChannelSettings:
    if not isinstance(given, Mapping):
        raise InvalidInput("A channel's settings must be one table.")
    model = KINDS[name].settings
    try:
        settings = model.model_validate(given)
    except ValidationError as error:
        raise InvalidInput(explain(error, model.model_fields, "setting")) from None
    for field, secret in secrets_of(settings).items():
        if not secret:
            raise InvalidInput(f"`{field}` is empty. Paste its value.")
    for owner in settings.owners:
        identity_of(owner, name)
    return settings


def secrets_of(settings: ChannelSettings) -> dict[str, str]:
    return {field: value.get_secret_value() for field, value in settings if isinstance(value, SecretStr)}


def read_setup(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / SETUP_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise StorageError(f"Cannot read {folder / SETUP_FILE}. Set the channel up again.") from None


def write_setup(folder: Path, settings: ChannelSettings) -> None:
    """Apart from config.toml, which is the user's to write."""
    try:
        make_private_folder(folder)
        write_atomically(folder / SETUP_FILE, json.dumps(dict(settings) | secrets_of(settings)))
    except OSError as error:
        raise StorageError(f"Cannot write in {folder}: {error.strerror}.") from error
