"""The `[chat]` part of config.toml."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, StringConstraints

from bridge.model.records import Request
from bridge.model.rules import Domain
from bridge.model.validation import must_be

Url = Annotated[str, Field(pattern=r"^https?://\S+$"), must_be("a web address that starts with https:// or http://")]
_Table = Annotated[Any, Field(repr=False, exclude=True)]
"""As it was typed, tokens and all. Its channel checks it, so that a mistake in it stops nothing else."""


class ChannelSettings(Request):
    owners: tuple[int | str, ...] = ()


class TelegramSettings(ChannelSettings):
    token: SecretStr
    api_url: Url = "https://api.telegram.org"


class WhatsAppCloudSettings(ChannelSettings):
    port: int = Field(default=8788, ge=0, le=65535)
    phone_number_id: Annotated[
        str,
        Field(pattern=r"^\d+$", coerce_numbers_to_str=True),
        must_be("digits alone, as Meta's app dashboard shows them"),
    ]
    access_token: SecretStr
    app_secret: SecretStr
    verify_token: SecretStr
    api_url: Url = "https://graph.facebook.com/v26.0"


class WhatsAppSettings(ChannelSettings):
    """A linked device."""


def _as_level(value: object) -> object:
    level = value.strip().lower() if isinstance(value, str) else value
    if level == "workspace":
        raise ValueError("workspace lasts at most 8 hours, so set it in the panel or with `bridge chat level`")
    return level


class ChatSettings(Request):
    host: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] | None = None
    cwd: str | None = None
    projects: tuple[str, ...] = ()
    """More folders that `/project` offers."""
    level: Annotated[Literal["read-only", "ask"], BeforeValidator(_as_level)] = "read-only"
    domains: tuple[Domain, ...] = ()
    """All that a chat session and its workers may fetch from."""
    telegram: _Table = None
    whatsapp_cloud: _Table = None
    whatsapp: _Table = None
