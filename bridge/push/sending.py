"""Handing one message to a push service (RFC 8030)."""

import asyncio
import contextlib
import email.utils
import time
from collections.abc import Mapping
from typing import Literal

import h11

from bridge.hub.network import names
from bridge.model.errors import InvalidInput, RemoteError
from bridge.model.push import PushSettings
from bridge.proxy.upstream import Upstream, cause_of
from bridge.proxy.warden import Blocked, Way
from bridge.push.devices import Subscriber
from bridge.push.endpoints import PushEndpoint
from bridge.push.news import KEPT_SECONDS, PushMessage
from bridge.push.sealing import Sealer

_ANSWER_SECONDS = 30


class NotPushed(RemoteError):
    """Its text never has the endpoint's path, which is a secret."""

    def __init__(self, why: str, kind: Literal["passing", "refused", "expired"], retry_after: float = 0) -> None:
        super().__init__(why)
        self.kind = kind
        self.retry_after = retry_after


class PushSender:
    def __init__(self, sealer: Sealer, settings: PushSettings, upstream: Upstream) -> None:
        self._sealer = sealer
        self._settings = settings
        self._upstream = upstream

    async def send(self, subscriber: Subscriber, message: PushMessage) -> None:
        service = subscriber.device.service
        try:
            endpoint = PushEndpoint.checked(subscriber.endpoint, self._settings.private_services)
            body = self._sealer.encrypt(message.model_dump_json(), subscriber.endpoint, subscriber.keys)
            headers = {
                "Host": endpoint.authority,
                "Authorization": self._sealer.authorization(endpoint.origin),
                "Content-Type": "application/octet-stream",
                "Content-Encoding": "aes128gcm",
                "Content-Length": str(len(body)),
                "TTL": str(KEPT_SECONDS),
                # A phone that dozes is woken only by a message of high urgency.
                "Urgency": "normal" if message.silent else "high",
            }
            async with asyncio.timeout(_ANSWER_SECONDS):
                answer = await self._post(endpoint, headers, body)
        except InvalidInput as error:
            raise NotPushed(str(error), "refused") from None
        except Blocked as error:
            raise NotPushed(str(error).replace(" is allowed, but", ""), "passing") from None
        except TimeoutError:
            raise NotPushed(f"{service} gave no answer in {_ANSWER_SECONDS} seconds.", "passing") from None
        except (OSError, h11.ProtocolError) as error:
            raise NotPushed(f"{service} cannot be reached: {cause_of(error)}.", "passing") from None
        _check(answer, service)

    async def _post(self, endpoint: PushEndpoint, headers: Mapping[str, str], body: bytes) -> h11.Response:
        """Only the addresses that were checked are dialled, and no redirect is followed."""
        addresses: tuple[str, ...] = ()
        if not self._upstream.proxy_for(endpoint.host, endpoint.port, endpoint.secure):
            endpoint.check_addresses(addresses := await names.look_up(endpoint.host))
        peer, proxy_login = await self._upstream.open(Way(endpoint.host, endpoint.port, addresses), endpoint.secure)
        try:
            target = endpoint.target if proxy_login is None else endpoint.origin + endpoint.target
            request = h11.Request(method="POST", target=target, headers=[*headers.items(), *(proxy_login or ())])
            await peer.send(request, h11.Data(body), h11.EndOfMessage())
            while isinstance(answer := await peer.receive(), h11.InformationalResponse):
                pass
        finally:
            peer.writer.transport.abort()
        if not isinstance(answer, h11.Response):
            raise ConnectionResetError
        return answer


def _check(answer: h11.Response, service: str) -> None:
    if (status := answer.status_code) in (404, 410):
        raise NotPushed(f"{service} no longer knows this device. Turn push on again there.", "expired")
    if status in (408, 429) or status >= 500:
        wait = _seconds_in(dict(answer.headers).get(b"retry-after", b"").decode("latin-1"))
        raise NotPushed(f"{service} is busy (HTTP {status}).", "passing", wait)
    if status >= 300:
        advice = " Check this machine's clock, or turn push off and on at the device." if status in (401, 403) else ""
        raise NotPushed(f"{service} refused the message (HTTP {status}).{advice}", "refused")


def _seconds_in(retry_after: str) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return float(retry_after)
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
