"""Web Push: the devices that the hub notifies while its panel is closed."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StringConstraints

from bridge.model.records import Record, Request
from bridge.model.validation import must_be

DeviceName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class PushSettings(Request):
    contact: Annotated[
        str,
        Field(pattern=r"^(mailto:[^\s@]+@|https://)\S+$", max_length=200),
        must_be("an address such as mailto:you@example.com, or one that starts with https://"),
    ] = "mailto:bridge@example.com"
    """Push services require one, as a way to reach the sender."""
    private_services: tuple[Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)], ...] = ()
    """The hosts of the user's own push services, which may have a private address and may speak plain HTTP."""


class DeviceKeys(Request):
    p256dh: str = Field(max_length=100)
    auth: str = Field(max_length=100)


class NewDevice(Request):
    """What a browser's `PushSubscription.toJSON()` gives, and a name."""

    endpoint: str = Field(max_length=4000)
    keys: DeviceKeys
    expiration_time: float | None = Field(default=None, alias="expirationTime", description="Ignored.")
    name: DeviceName | None = Field(default=None, description="If left out, the push service's.")


class DeviceChange(Request):
    name: DeviceName | None = None
    finished: StrictBool | None = None


class PushDevice(Record):
    """Its endpoint and keys are never given back, since they let anyone write to it."""

    id: str = Field(description="The first 12 hexadecimal digits of the endpoint's SHA-256.")
    name: str
    service: str = Field(description="The host of its push service.")
    finished: bool = Field(default=True, description="It also hears of work that ended well.")
    state: Literal["ready", "failing", "expired"] = Field(
        default="ready", description="`expired` if the service no longer knows it. It must then subscribe again."
    )
    problem: str | None = Field(default=None, description="Why the last message did not go out.")
    added_at: float
    last_sent_at: float | None = None


class PushStatus(Record):
    public_key: str = Field(description="The `applicationServerKey` with which a browser subscribes, in base64url.")
    devices: tuple[PushDevice, ...]
