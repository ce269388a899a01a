"""Browsing and searching the files in a session's folder."""

from bridge.hub.hub import Hub
from bridge.model.browsing import FileQuery, FileView, FolderView, FoundFiles, NamedPaths, TextHits, TextQuery
from bridge.model.messages import PathMatches, PathQuery
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/sessions/{session}/tree")
async def list_folder(hub: Hub, session: str, query: FileQuery) -> FolderView:
    """One folder of the session's, with its folders first."""
    return await hub.files.folder(session, query.path)


@routes.route("GET", "/api/sessions/{session}/tree/file")
async def view_file(hub: Hub, session: str, query: FileQuery) -> FileView:
    """A file with its keys masked. 400 for a secret, and for a path or link that leaves the session's folders."""
    return await hub.files.file(session, query.path)


@routes.route("GET", "/api/sessions/{session}/tree/names")
async def search_names(hub: Hub, session: str, query: PathQuery) -> PathMatches:
    """The files whose paths match, the best first."""
    return await hub.files.by_name(session, query.q)


@routes.route("GET", "/api/sessions/{session}/tree/search")
async def search_text(hub: Hub, session: str, query: TextQuery) -> TextHits:
    """The lines that hold a text, in the files that git does not ignore. It ends the session's earlier search."""
    return await hub.files.by_content(session, query)


@routes.route("POST", "/api/sessions/{session}/tree/locate")
async def locate_files(hub: Hub, session: str, body: NamedPaths) -> FoundFiles:
    """The files that these paths name, in whole or by an ending that only one has. Changes nothing."""
    return await hub.files.locate(session, body.paths)
