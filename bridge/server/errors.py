"""Every failure leaves the server as `{"error": {"code", "message"}}`."""

import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from bridge.model import errors
from bridge.model.records import Record

log = logging.getLogger(__name__)

MOST_BODY_BYTES = 32 << 20


class Unauthorized(errors.BridgeError):
    code = "unauthorized"


class Forbidden(errors.BridgeError):
    code = "forbidden"


class ErrorDetail(Record):
    code: str
    message: str


class Failure(Record):
    error: ErrorDetail


_STATUSES: dict[type[errors.BridgeError], int] = {
    errors.InvalidInput: 400,
    Unauthorized: 401,
    Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.HostError: 502,
    errors.StorageError: 507,
}


def _status_of(error: errors.BridgeError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def _failure(status: int, code: str, message: str) -> web.Response:
    body = Failure(error=ErrorDetail(code=code, message=message)).model_dump_json()
    return web.json_response(text=body, status=status, headers={"WWW-Authenticate": "Bearer"} if status == 401 else {})


@web.middleware
async def as_json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except errors.BridgeError as error:
        return _failure(_status_of(error), error.code, str(error))
    except web.HTTPRequestEntityTooLarge:
        return _failure(413, errors.TooLarge.code, f"The body can have at most {MOST_BODY_BYTES >> 20} MiB.")
    except web.HTTPError as error:
        code = error.reason.lower().replace(" ", "_")
        return _failure(error.status, code, f"{request.method} {request.rel_url.raw_path}: {error.reason}.")
    except Exception:
        log.exception("%s %s failed", request.method, request.rel_url.raw_path)
        return _failure(500, "internal_error", "The hub failed on this request. Its own output has the details.")
