"""The server's hold on other machines. None of `bridge.machines` is imported until one is set up or asked about."""

import functools
from typing import TYPE_CHECKING

from aiohttp import web

from bridge.hub.context import Context
from bridge.model.cards import Card

if TYPE_CHECKING:
    from bridge.machines.links import MachineLinks


class MachinesDoor:
    def __init__(self, context: Context) -> None:
        self._context = context

    @functools.cached_property
    def links(self) -> "MachineLinks":
        from bridge.machines.links import MachineLinks

        return MachineLinks(self._context.data, self._context.env)

    def start_if_set_up(self) -> None:
        if self._context.data.machines.exists():
            self.links.all()

    def waiting_cards(self) -> list[tuple[str, Card]]:
        return self.links.waiting_cards() if "links" in vars(self) else []

    async def close(self) -> None:
        if "links" in vars(self):
            await self.links.close()


MACHINES = web.AppKey("machines", MachinesDoor)
