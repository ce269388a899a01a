"""Every failure leaves the server as `{"error": {"code", "message"}}`."""

import errno
import logging

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import Field

from bridge.model import errors
from bridge.model.records import Record
from bridge.model.validation import in_plain_words

log = logging.getLogger(__name__)

MOST_BODY_BYTES = 32 << 20


class Unauthorized(errors.BridgeError):
    code = "unauthorized"


class Forbidden(errors.BridgeError):
    code = "forbidden"


class TooManyRequests(errors.BridgeError):
    code = "too_many_requests"


class ErrorDetail(Record):
    code: str
    message: str = Field(description="For bad input, it names the field.")
    plain: str | None = Field(default=None, description="The message without the field's name, if it starts with one.")


class Failure(Record):
    error: ErrorDetail


_STATUSES: dict[type[errors.BridgeError], int] = {
    errors.InvalidInput: 400,
    Unauthorized: 401,
    Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    TooManyRequests: 429,
    errors.HostError: 502,
    errors.StorageError: 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def _status_of(error: errors.BridgeError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def _failure(status: int, code: str, message: str) -> web.Response:
    plain = in_plain_words(message)
    detail = ErrorDetail(code=code, message=message, plain=None if plain == message else plain)
    body = Failure(error=detail).model_dump_json(exclude_none=True)
    return web.json_response(text=body, status=status, headers=_HEADERS.get(status))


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
        path = errors.abridged(request.rel_url.raw_path)
        return _failure(error.status, code, f"{request.method} {path}: {error.reason}.")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return _failure(507, errors.StorageError.code, f"{error}. Free some disk space.")
        log.exception("%s %s failed", request.method, request.rel_url.raw_path)
        return _failure(500, "internal_error", "The hub failed on this request. Its own output has the details.")
