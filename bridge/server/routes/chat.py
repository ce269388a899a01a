"""Chat channels. A `channel` is telegram, whatsapp_cloud or whatsapp."""

from bridge.model.channels import ChannelChange, ChannelSetup, ChannelStatus, ChatDefaults, ChatStatus
from bridge.server.chat_door import ChatDoor
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/chat")
async def get_chat(chat: ChatDoor) -> ChatStatus:
    """Every channel, set up or not. Changes are not streamed. 409 on a hub that runs no channels, such as the demo."""
    return chat.open().status()


@routes.route("PUT", "/api/chat/defaults")
async def set_chat_defaults(chat: ChatDoor, body: ChatDefaults) -> ChatStatus:
    """Where new chat sessions start."""
    chat.open().set_defaults(body)
    return chat.open().status()


@routes.route("GET", "/api/chat/channels/{channel}")
async def get_channel(chat: ChatDoor, channel: str) -> ChannelStatus:
    """One channel."""
    return chat.open().status_of(channel)


@routes.route("PUT", "/api/chat/channels/{channel}")
async def set_up_channel(chat: ChatDoor, channel: str, body: ChannelSetup) -> ChannelStatus:
    """Stores the settings and connects. Tokens are never given back. 409 for a channel that config.toml sets up."""
    await chat.open().set_up(channel, body)
    return chat.open().status_of(channel)


@routes.route("PATCH", "/api/chat/channels/{channel}")
async def change_channel(chat: ChatDoor, channel: str, body: ChannelChange) -> ChannelStatus:
    """Answers once no command runs with more power than the channel now has."""
    await chat.open().change(channel, body)
    return chat.open().status_of(channel)


@routes.route("DELETE", "/api/chat/channels/{channel}")
async def remove_channel(chat: ChatDoor, channel: str) -> ChannelStatus:
    """Stops its work, unlinks it, and forgets its tokens, owners and unsent messages. Its sessions stay, read-only."""
    await chat.open().remove(channel)
    return chat.open().status_of(channel)


@routes.route("POST", "/api/chat/channels/{channel}/pairing")
async def begin_pairing(chat: ChatDoor, channel: str) -> ChannelStatus:
    """Makes a new code, in `pairing`. Whoever sends it to the channel becomes an owner."""
    chat.open().begin_pairing(channel)
    return chat.open().status_of(channel)


@routes.route("DELETE", "/api/chat/channels/{channel}/pairing")
async def cancel_pairing(chat: ChatDoor, channel: str) -> ChannelStatus:
    """Voids the code."""
    chat.open().cancel_pairing(channel)
    return chat.open().status_of(channel)


@routes.route("DELETE", "/api/chat/channels/{channel}/owners/{owner}")
async def remove_owner(chat: ChatDoor, channel: str, owner: str) -> ChannelStatus:
    """Also stops their work. 409 for one whom config.toml names, and for the linked account."""
    await chat.open().remove_owner(channel, owner)
    return chat.open().status_of(channel)


@routes.route("POST", "/api/chat/channels/{channel}/test", status=202)
async def send_test_message(chat: ChatDoor, channel: str) -> ChannelStatus:
    """Queues a message to each owner. `delivery` then shows how it went."""
    chat.open().send_test(channel)
    return chat.open().status_of(channel)
