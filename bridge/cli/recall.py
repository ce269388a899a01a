"""What the up arrow brings back. The terminal keeps no file of it: the hub's log has the messages, with keys masked."""

from urllib.parse import quote

from prompt_toolkit.history import InMemoryHistory

from bridge.cli.client import Client
from bridge.cli.composer import may_suggest


class MessageHistory(InMemoryHistory):
    def append_string(self, string: str) -> None:
        """prompt_toolkit would add every line, but a card's answer is not worth recalling."""

    def add(self, message: str) -> None:
        if message.strip() and self.get_strings()[-1:] != [message]:
            super().append_string(message)


async def history_in(client: Client, folder: str) -> MessageHistory:
    recent = await client.call("GET", f"recent-messages?cwd={quote(folder)}")
    return MessageHistory([each for each in reversed(recent["messages"]) if may_suggest(client, each)])
