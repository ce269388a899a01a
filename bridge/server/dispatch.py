"""Finding a request's route. Routes are loaded as requests need them, which keeps an idle hub small."""

from aiohttp import web

from bridge.server.routes import MODULES, routes_of
from bridge.server.routing import ApiRoute


class ApiDispatcher:
    def __init__(self) -> None:
        self._router = web.UrlDispatcher()
        self._unloaded = list(MODULES)
        self._routes: dict[web.AbstractRoute, ApiRoute] = {}

    async def handle(self, request: web.Request) -> web.StreamResponse:
        while (error := (found := await self._router.resolve(request)).http_exception) is not None:
            if not self._unloaded:
                raise error
            for route in routes_of(self._unloaded[0]):
                self._routes[self._router.add_route(route.method, route.path, self.handle)] = route
            del self._unloaded[0]
        return await self._routes[found.route].handle(request, found)
