"""The OpenAPI document, generated from the routes' models."""

import inspect
import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from bridge import __version__
from bridge.server import idempotency
from bridge.server.errors import Failure
from bridge.server.guard import HEALTH_PATH
from bridge.server.routes import all_routes
from bridge.server.routing import ApiRoute

_Direction = Literal["validation", "serialization"]
_References = dict[tuple[Any, _Direction], dict[str, Any]]

_IDEMPOTENCY_KEY = {
    "name": idempotency.HEADER,
    "in": "header",
    "description": "The same request with the same key is carried out once, and gets the first reply again.",
    "schema": {"type": "string", "pattern": idempotency.KEY_PATTERN},
}


def document(routes: Sequence[ApiRoute]) -> dict[str, Any]:
    models: list[tuple[type[BaseModel], _Direction]] = [(Failure, "serialization")]
    models += [(route.hints["body"], "validation") for route in routes if "body" in route.hints]
    models += [(route.answer, "serialization") for route in routes if route.answer]
    references, schemas = models_json_schema(list(dict.fromkeys(models)), ref_template="#/components/schemas/{model}")
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, references)
    return {
        "openapi": "3.1.0",
        "info": {"title": "bridge", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _operation(route: ApiRoute, references: _References) -> dict[str, Any]:
    parameters: list[dict[str, Any]] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    if query := route.hints.get("query"):
        fields = query.model_json_schema(ref_template="#/components/schemas/{model}")["properties"]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]
    if route.method in idempotency.METHODS:
        parameters.append(_IDEMPOTENCY_KEY)
    answer = _json(references[route.answer, "serialization"]) if route.answer else {}
    operation: dict[str, Any] = {
        "operationId": route.endpoint.__name__,
        "description": inspect.getdoc(route.endpoint),
        "parameters": parameters,
        "responses": {
            str(route.status): {"description": "Done.", **answer},
            "default": {"description": "A failure.", **_json(references[Failure, "serialization"])},
        },
    }
    if body := route.hints.get("body"):
        required = any(field.is_required() for field in body.model_fields.values())
        operation["requestBody"] = {"required": required, **_json(references[body, "validation"])}
    if route.path == HEALTH_PATH:
        operation["security"] = []
    return operation


if __name__ == "__main__":  # The panel's types are generated from this.
    print(json.dumps(document(all_routes())))
