"""What happened while the person was away, and the devices that Web Push tells of it."""

from bridge.hub.hub import Hub
from bridge.model.away import Arrival, AwayQuery, AwaySummary, Dismissal, Presence
from bridge.model.push import DeviceChange, NewDevice, PushDevice, PushStatus
from bridge.server.push_door import PushDoor
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/away")
async def get_away(hub: Hub, query: AwayQuery) -> AwaySummary:
    """What happened since the person was last here. Reading it does not dismiss it."""
    return await hub.away.summary(query.hours)


@routes.route("POST", "/api/away/dismiss")
async def dismiss_away(hub: Hub, body: Dismissal) -> AwaySummary:
    """Marks a summary as read, and gives what is left."""
    hub.away.attendance.dismiss(body.through)
    return await hub.away.summary()


@routes.route("PUT", "/api/presence")
async def note_presence(hub: Hub, body: Presence) -> Arrival:
    """Says that the person is at a page, which holds push messages back for 90 seconds, or that they have left it."""
    return Arrival(back=hub.away.attendance.note(body))


@routes.route("GET", "/api/devices")
async def list_devices(push: PushDoor) -> PushStatus:
    """The devices that get push messages, and the key with which to subscribe another."""
    return push.open().status()


@routes.route("POST", "/api/devices", status=201)
async def add_device(push: PushDoor, body: NewDevice) -> PushDevice:
    """Subscribes a browser. An endpoint that is known already keeps its device."""
    return push.open().subscribe(body)


@routes.route("PATCH", "/api/devices/{device}")
async def change_device(push: PushDoor, device: str, body: DeviceChange) -> PushDevice:
    """Renames a device, or sets whether it hears of work that ended well."""
    return push.open().change(device, body)


@routes.route("DELETE", "/api/devices/{device}")
async def remove_device(push: PushDoor, device: str) -> PushDevice:
    """It gets no more messages."""
    return push.open().remove(device)


@routes.route("POST", "/api/devices/{device}/test")
async def test_device(push: PushDoor, device: str) -> PushDevice:
    """Sends a message at once. 502 if the push service does not take it."""
    return await push.open().send_test(device)
