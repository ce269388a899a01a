"""The server's hold on Web Push. None of `bridge.push` is imported until a device is subscribed or asked about."""

import logging
from typing import TYPE_CHECKING

from bridge.hub.hub import Hub
from bridge.model.errors import BridgeError, Conflict
from bridge.server.machines_door import MachinesDoor

if TYPE_CHECKING:
    from bridge.push.service import PushService

log = logging.getLogger(__name__)


class PushDoor:
    def __init__(self, hub: Hub, machines: MachinesDoor, notifies: bool) -> None:
        self._hub = hub
        self._machines = machines
        self._notifies = notifies
        self._service: PushService | None = None

    def start_if_set_up(self) -> None:
        if self._notifies and any(self._hub.context.data.push.glob("*.json")):
            try:
                self.open()
            except BridgeError as error:
                log.warning("No device is notified. %s", error)

    def open(self) -> "PushService":
        if self._hub.context.demo:
            # A browser has one subscription for an address, and the demo's would replace the real hub's.
            raise Conflict("The demo sends no push messages.")
        if self._service is None:
            from bridge.push.service import PushService

            self._service = PushService(self._hub, self._notifies, self._machines.waiting_cards)
            self._service.start()
        return self._service

    async def close(self) -> None:
        self._notifies = False
        if self._service:
            await self._service.close()
