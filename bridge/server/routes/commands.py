"""The slash commands, and the hosts' own agents."""

from bridge.hub.hub import Hub
from bridge.hub.lifecycle.slash import listing, tasks
from bridge.hub.prompts.syntax import command_in
from bridge.model.choices import AgentInfo
from bridge.model.records import Record
from bridge.model.slash import CommandQuery, FirstMessage, InFolder, SlashCommands
from bridge.server.routing import Routes

routes = Routes()


class FirstCommand(Record):
    name: str | None


class AgentList(Record):
    agents: list[AgentInfo]


@routes.route("GET", "/api/sessions/{session}/commands")
async def list_commands(hub: Hub, session: str) -> SlashCommands:
    """What can be typed after a slash: the built-in commands, and the commands and skills of every host."""
    return await listing.commands_of(hub.context, hub.session(session))


@routes.route("GET", "/api/commands")
async def list_commands_in_folder(hub: Hub, query: CommandQuery) -> SlashCommands:
    """The same for a session that is yet to start."""
    return await listing.commands_in(hub.context, query)


@routes.route("POST", "/api/commands/check")
async def check_first_message(hub: Hub, body: FirstMessage) -> FirstCommand:
    """Refuses a first message whose command cannot be run, before a session is made for it. It changes nothing."""
    await tasks.check_first(hub.context, body)
    found = command_in(body.text)
    return FirstCommand(name=found[0] if found else None)


@routes.route("GET", "/api/hosts/{host}/agents")
async def list_agents(hub: Hub, host: str, query: InFolder) -> AgentList:
    """The host's own agents that a session in the folder can run as."""
    return AgentList(agents=await hub.agents(host, query.cwd))
