"""A session's background processes, and a project's ports."""

from bridge.hub.hub import Hub
from bridge.model.background import PortGrant, PortsQuery, ProcessList, ProcessOutput, ProjectPorts
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/sessions/{session}/processes")
async def list_processes(hub: Hub, session: str) -> ProcessList:
    """The commands that go on after their call, such as dev servers, and the ports on which they listen."""
    return await hub.processes(session)


@routes.route("GET", "/api/sessions/{session}/processes/{process}/output")
async def show_process_output(hub: Hub, session: str, process: str) -> ProcessOutput:
    """The end of its output, and of the files to which it sends that. One that ended lately still has it."""
    return await hub.process_output(session, process)


@routes.route("POST", "/api/sessions/{session}/processes/{process}/stop")
async def stop_process(hub: Hub, session: str, process: str) -> ProcessList:
    """Ends it and all that it started, and gives those that are left. The model is told with the next message."""
    return await hub.stop_process(session, process)


@routes.route("GET", "/api/ports")
async def show_project_ports(hub: Hub, query: PortsQuery) -> ProjectPorts:
    """The local services that a person has granted to all of a project's sessions."""
    return await hub.project_ports(query.cwd)


@routes.route("PUT", "/api/ports")
async def grant_project_ports(hub: Hub, body: PortGrant) -> ProjectPorts:
    """Replaces them. Taking one back ends the running commands of the sessions that had it."""
    return await hub.grant_ports(body)
