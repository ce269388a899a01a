"""What the API is told and says about chat channels. No answer holds a token."""

from typing import Annotated, Literal, get_args

from pydantic import Field, StrictBool

from bridge.model.records import Record, Request
from bridge.model.validation import must_be

ChannelName = Literal["telegram", "whatsapp_cloud", "whatsapp"]
CHANNEL_NAMES: tuple[ChannelName, ...] = get_args(ChannelName)
Level = Literal["read-only", "ask", "workspace"]
DropReason = Literal["stranger", "group", "wrong_code", "stale", "paused"]
TimeOfDay = Annotated[str, Field(pattern=r"^(([01]?[0-9]|2[0-3]):[0-5][0-9])?$"), must_be("a time such as 07:30")]
MAX_WORKSPACE_HOURS = 8
SETUP_FILE = "setup.json"
"""In a channel's folder, if the channel was set up through the API."""


class Owner(Record):
    id: str = Field(description="Such as `phone:15552223333` or `telegram:42`. `self` is the linked account.")
    name: str = ""
    source: Literal["settings", "paired", "account"] = "settings"
    session: str | None = Field(default=None, description="The one that their next message goes to.")
    host: str | None = Field(default=None, description="What they picked with `/host`, in place of the default.")
    cwd: str | None = Field(default=None, description="What they picked with `/project`, in place of the default.")


class Dropped(Record):
    """A sender whose messages were not acted on. Their text is not kept."""

    sender: str
    name: str = Field(description="As the sender chose it.")
    reason: DropReason
    count: int
    time: float = Field(description="Of the last one.")


class PairingCode(Record):
    code: str
    expires_at: float
    tries_left: int
    link: str | None = Field(default=None, description="Opens the chat and sends the code, where a service has that.")


class Delivery(Record):
    waiting: int = 0
    failed: int = Field(default=0, description="Messages that were given up in the last days.")
    last_sent_at: float | None = None
    problem: str | None = Field(default=None, description="Why the last message did not go out.")


class ChannelStatus(Record):
    name: ChannelName
    title: str
    state: Literal["off", "needs_consent", "connecting", "linking", "ready", "failing"] = "off"
    detail: str = ""
    source: Literal["config", "panel"] | None = Field(default=None, description="Only `panel` can be changed here.")
    settings: dict[str, str | int] = Field(default_factory=dict, description="Those that are no secret.")
    account: str | None = None
    risk: str | None = Field(default=None, description="To be read before it is set up.")
    qr: str | None = Field(default=None, description="An SVG data URL, while `linking`.")
    qr_text: str | None = Field(default=None, description="What the QR code holds.")
    level: Level = "read-only"
    level_until: float | None = None
    level_hours: float | None = Field(default=None, description="How long it was set to last.")
    level_after: Level | None = Field(default=None, description="What it falls to at `level_until`.")
    paused: bool = False
    notices: bool = False
    summary_at: str | None = Field(default=None, description="When the daily summary is sent, on the hub's clock.")
    owners: tuple[Owner, ...] = ()
    pairing: PairingCode | None = None
    dropped: tuple[Dropped, ...] = Field(default=(), description="The newest first.")
    delivery: Delivery = Delivery()


class ChatDefaults(Request):
    """Replaces what was set here before. What is left out falls back to config.toml.

    `host` and `cwd` also replace what the owners have picked in their chats.
    """

    host: str | None = None
    cwd: str | None = None
    projects: tuple[str, ...] = Field(default=(), max_length=200, description="More folders that `/project` offers.")


class ChatStatus(Record):
    channels: tuple[ChannelStatus, ...]
    host: str | None = Field(description="The default in force.")
    cwd: str | None = Field(description="The default in force.")
    named_projects: tuple[str, ...] = Field(description="The `projects` that were set through the API.")
    projects: tuple[str, ...] = Field(description="All that `/project` offers.")
    domains: tuple[str, ...] = Field(description="All that a chat session may fetch from.")


class ChannelSetup(Request):
    """A field that is left out keeps its value, so a token need not be typed twice."""

    token: str | None = Field(default=None, description="Telegram.")
    phone_number_id: str | None = Field(default=None, description="Cloud API.")
    access_token: str | None = Field(default=None, description="Cloud API.")
    app_secret: str | None = Field(default=None, description="Cloud API.")
    verify_token: str | None = Field(default=None, description="Cloud API.")
    port: int | None = Field(default=None, description="Cloud API: the webhook's, on loopback.")
    api_url: str | None = None
    owners: tuple[int | str, ...] | None = None


class ChannelChange(Request):
    level: Level | None = None
    hours: float | None = Field(
        default=None,
        gt=0,
        le=MAX_WORKSPACE_HOURS,
        description="How long `level` lasts. If left out, `workspace` lasts 1 hour, and the others for good.",
    )
    paused: StrictBool | None = Field(default=None, description="Pausing stops the channel's running work.")
    notices: StrictBool | None = None
    summary_at: TimeOfDay | None = Field(default=None, description="Such as `07:30`. Empty for no daily summary.")
    accept_risk: Literal[True] | None = Field(default=None, description="The person has read `risk`.")
