"""The server's hold on chat. None of `bridge.chat` is imported until a channel is set up or asked about."""

import logging
import os
from typing import TYPE_CHECKING

from bridge.hub.hub import Hub
from bridge.model.errors import Conflict

if TYPE_CHECKING:
    from bridge.chat.service import Chat

log = logging.getLogger(__name__)


class ChatDoor:
    def __init__(self, hub: Hub, runs_channels: bool) -> None:
        self._hub = hub
        self._runs_channels = runs_channels
        self._chat: Chat | None = None

    def start_if_set_up(self) -> None:
        config, folder = self._hub.context.config.chat, self._hub.context.data.chat
        if not (config.model_fields_set or os.path.exists(folder)):
            return
        from bridge.model.channels import CHANNEL_NAMES, SETUP_FILE

        in_config = any(getattr(config, name) is not None for name in CHANNEL_NAMES)
        set_up = in_config or any(os.path.exists(folder / name / SETUP_FILE) for name in CHANNEL_NAMES)
        if self._runs_channels and set_up:
            try:
                self.open()
            except Exception:
                log.exception("Chat could not start")

    def open(self) -> "Chat":
        if not self._runs_channels:
            raise Conflict("Chat channels run only in `bridge serve`, and not in its demo.")
        if self._chat is None:
            from bridge.chat.service import Chat

            self._chat = Chat(self._hub.for_chat)
            self._chat.start()
        return self._chat

    async def close(self) -> None:
        self._runs_channels = False
        if self._chat:
            await self._chat.close()
