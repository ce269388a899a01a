"""All devices: what the panel and the CLI can do to them, and a notifier for each."""

import functools

from bridge.hub.hub import Hub
from bridge.model.errors import Conflict
from bridge.model.push import DeviceChange, NewDevice, PushDevice, PushStatus
from bridge.model.tasks import Job, TaskScope
from bridge.proxy import certificates
from bridge.proxy.upstream import Upstream
from bridge.push.devices import Devices, Subscriber, id_of
from bridge.push.endpoints import PushEndpoint
from bridge.push.news import TEST_MESSAGE
from bridge.push.notifier import CardsElsewhere, DeviceNotifier
from bridge.push.sealing import Sealer, check_keys
from bridge.push.sending import PushSender

MAX_DEVICES = 20


class PushService:
    def __init__(self, hub: Hub, notifies: bool, elsewhere: CardsElsewhere) -> None:
        """Without `notifies`, it sends only tests."""
        context = hub.context
        self._hub = hub
        self._notifies = notifies
        self._elsewhere = elsewhere
        self._settings = context.config.push
        self._devices = Devices(context.data.push)
        self._sealer = Sealer(context.data.push / "vapid.pem", self._settings.contact)
        trust = functools.cache(
            lambda: certificates.verifying([*certificates.system_roots(), *certificates.users_roots(context.env)])
        )
        self._sender = PushSender(self._sealer, self._settings, Upstream(context.env, trust))
        self._tasks = TaskScope()
        self._notifiers: dict[str, Job] = {}

    def start(self) -> None:
        for each in self._devices.all():
            self._serve(each.device.id)

    def _serve(self, device: str) -> None:
        if self._notifies and (device not in self._notifiers or self._notifiers[device].done):
            self._notifiers[device] = self._tasks.spawn(self._notifier(device).run())

    def _notifier(self, device: str) -> DeviceNotifier:
        return DeviceNotifier(self._hub, self._devices, self._sender, device, self._elsewhere)

    def status(self) -> PushStatus:
        return PushStatus(public_key=self._sealer.public_key, devices=tuple(e.device for e in self._devices.all()))

    def subscribe(self, new: NewDevice) -> PushDevice:
        endpoint = PushEndpoint.checked(new.endpoint, self._settings.private_services)
        check_keys(new.keys)
        if known := self._devices.find(id := id_of(new.endpoint)):
            renewed = known.with_device(name=new.name or known.device.name, state="ready", problem=None)
            subscriber = renewed.model_copy(update={"keys": new.keys})
        elif len(self._devices.all()) >= MAX_DEVICES:
            raise Conflict(f"There are {MAX_DEVICES} devices already, which is the limit. Remove one first.")
        else:
            now = self._hub.context.clock.now()
            device = PushDevice(id=id, name=new.name or endpoint.host, service=endpoint.host, added_at=now)
            subscriber = Subscriber(
                device=device, endpoint=new.endpoint, keys=new.keys, told=self._hub.last_seq(), told_at=now
            )
        self._devices.save(subscriber)
        self._serve(id)
        return subscriber.device

    def change(self, device: str, change: DeviceChange) -> PushDevice:
        self._devices.save(changed := self._devices.get(device).with_device(**change.model_dump(exclude_none=True)))
        return changed.device

    def remove(self, device: str) -> PushDevice:
        removed = self._devices.get(device).device
        self._devices.remove(device)
        if notifier := self._notifiers.pop(device, None):
            notifier.cancel()
        return removed

    async def send_test(self, device: str) -> PushDevice:
        await self._notifier(device).deliver(self._devices.get(device), TEST_MESSAGE)
        self._serve(device)
        return self._devices.get(device).device

    async def close(self) -> None:
        await self._tasks.close()
