"""Every failure leaves the server as `{"error": {"code", "message"}}`."""

import asyncio
import errno
import logging

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError, LineTooLong
from aiohttp.typedefs import Handler

from bridge.model import errors
from bridge.model.records import Record
from bridge.model.validation import in_plain_words

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 32 << 20
# A browser sends the cookies of every other server on localhost too.
MAX_LINE_BYTES = 64 << 10


class Unauthorized(errors.BridgeError):
    code = "unauthorized"


class AccessDenied(errors.BridgeError):
    code = "forbidden"


class TooManyRequests(errors.BridgeError):
    code = "too_many_requests"


class ErrorDetail(Record):
    code: str
    message: str


class Failure(Record):
    error: ErrorDetail


_STATUSES: dict[type[errors.BridgeError], int] = {
    errors.InvalidInput: 400,
    Unauthorized: 401,
    AccessDenied: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    TooManyRequests: 429,
    errors.HostError: 502,
    errors.RemoteError: 502,
    errors.Upgraded: 503,
    errors.StorageError: 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def _status_of(error: errors.BridgeError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def _failure(status: int, code: str, message: str) -> web.Response:
    body = Failure(error=ErrorDetail(code=code, message=message)).model_dump_json()
    return web.json_response(text=body, status=status, headers=_HEADERS.get(status))


class JsonRequestHandler(web.RequestHandler):
    """Answers a request that cannot be parsed. No middleware sees one, and aiohttp would log it with a traceback."""

    def __init__(self, server: web.Server) -> None:
        loop, most = asyncio.get_running_loop(), MAX_LINE_BYTES
        # aiohttp documents None as no access log, though its annotation leaves that out.
        super().__init__(server, loop=loop, max_line_size=most, max_field_size=most, access_log=None)  # type: ignore[arg-type]

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        if isinstance(exc, LineTooLong):
            words = f"The address, and each header, can have at most {MAX_LINE_BYTES >> 10} KiB."
            response = _failure(413, errors.TooLarge.code, words)
        elif isinstance(exc, HttpProcessingError):
            response = _failure(
                400, errors.InvalidInput.code, "The request is not valid HTTP, or has too many headers."
            )
        else:
            return super().handle_error(request, status, exc, message)
        response.force_close()
        return response


@web.middleware
async def as_json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except errors.BridgeError as error:
        plain = "plain-errors" in request.headers.get("Prefer", "")
        return _failure(_status_of(error), error.code, in_plain_words(str(error)) if plain else str(error))
    except web.HTTPRequestEntityTooLarge:
        return _failure(413, errors.TooLarge.code, f"The body can have at most {MAX_BODY_BYTES >> 20} MiB.")
    except web.HTTPError as error:
        code = error.reason.lower().replace(" ", "_")
        path = errors.abridged(request.rel_url.raw_path)
        return _failure(error.status, code, f"{request.method} {path}: {error.reason}.")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return _failure(507, errors.StorageError.code, f"{error}. Free some disk space.")
        log.exception("%s %s failed", request.method, request.rel_url.raw_path)
        return _failure(500, "internal_error", "The hub failed on this request. Its own output has the details.")
