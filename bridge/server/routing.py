"""Routes as typed functions. One signature drives both the handler and its part of the OpenAPI document."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from aiohttp import web
from pydantic import BaseModel, ValidationError

from bridge.hub.hub import Hub
from bridge.model import textfiles
from bridge.model.errors import InvalidInput
from bridge.model.validation import explain, flood_in
from bridge.server.chat_door import ChatDoor
from bridge.server.push_door import PushDoor

HUB = web.AppKey("hub", Hub)
CHAT = web.AppKey("chat", ChatDoor)
PUSH = web.AppKey("push", PushDoor)

Endpoint = TypeVar("Endpoint", bound=Callable[..., Awaitable[Any]])


@dataclass(frozen=True)
class ApiRoute:
    """An endpoint takes the path's parameters by name, and any of `hub`, `chat`, `push`, `request`, `body`, `query`."""

    method: str
    path: str
    status: int
    endpoint: Callable[..., Awaitable[Any]]
    hints: dict[str, Any]
    answer: type[BaseModel] | None
    """This is the model of the response. An endpoint that builds its own response states it to `route`."""

    async def handle(self, request: web.Request, parameters: Mapping[str, str]) -> web.StreamResponse:
        arguments: dict[str, Any] = {"hub": request.app[HUB], "request": request, **parameters}
        arguments["chat"], arguments["push"] = request.app[CHAT], request.app[PUSH]
        if "body" in self.hints:
            arguments["body"] = _validated(self.hints["body"], _parsed(await request.read()))
        if "query" in self.hints:
            arguments["query"] = _validated(self.hints["query"], dict(request.query))
        result = await self.endpoint(**{name: value for name, value in arguments.items() if name in self.hints})
        if isinstance(result, web.StreamResponse):
            return result
        return web.json_response(text=result.model_dump_json(), status=self.status)


class Routes(list[ApiRoute]):
    def route(
        self, method: str, path: str, status: int = 200, answer: type[BaseModel] | None = None
    ) -> Callable[[Endpoint], Endpoint]:
        def add(endpoint: Endpoint) -> Endpoint:
            hints = get_type_hints(endpoint)
            returned = hints.pop("return")
            is_model = inspect.isclass(returned) and issubclass(returned, BaseModel)
            self.append(ApiRoute(method, path, status, endpoint, hints, returned if is_model else answer))
            return endpoint

        return add


def _parsed(body: bytes) -> dict[str, Any]:
    from bridge.model import jsontext

    try:
        parsed = jsontext.loads(textfiles.decode(body, errors="replace")) if body.strip() else {}
    except ValueError as error:
        raise InvalidInput(f"The body is not JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise InvalidInput("The body must be a JSON object.")
    return parsed


def _validated(model: type[BaseModel], data: dict[str, Any]) -> BaseModel:
    if flood := flood_in(data, model.model_fields):
        raise InvalidInput(flood)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InvalidInput(explain(error, model.model_fields)) from None
