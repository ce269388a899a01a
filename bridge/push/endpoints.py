"""Where a message may go. A subscription names any address, and the hub must not be led into its own network."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pydantic import AnyHttpUrl, ValidationError

from bridge.model.errors import InvalidInput
from bridge.policy.network.addresses import is_localhost, kind_of, plain_host

_REMEDY = "For a push service of your own, add its host to `private_services` under `[push]` in config.toml."


@dataclass(frozen=True, slots=True)
class PushEndpoint:
    secure: bool
    host: str
    port: int
    authority: str
    target: str
    may_be_private: bool

    @classmethod
    def checked(cls, url: str, private_services: Collection[str]) -> "PushEndpoint":
        try:
            parts = AnyHttpUrl(url)
        except ValidationError:
            parts = None
        host = plain_host(parts.host or "") if parts else None
        if not (parts and host and parts.port) or parts.username or parts.password or re.search(r"[^!-~]", url):
            raise InvalidInput("`endpoint` must be a push service's address, which starts with https://.")
        secure, own = parts.scheme == "https", host in map(plain_host, private_services)
        if not (secure or own):
            raise InvalidInput(f"`endpoint` must start with https://. {_REMEDY}")
        authority = f"{parts.host}{'' if parts.port == (443 if secure else 80) else f':{parts.port}'}"
        target = f"{parts.path}{f'?{parts.query}' if parts.query else ''}"
        endpoint = cls(secure, host, parts.port, authority, target, own)
        endpoint.check_addresses([host])
        return endpoint

    @property
    def origin(self) -> str:
        return f"{'https' if self.secure else 'http'}://{self.authority}"

    def check_addresses(self, addresses: Collection[str]) -> None:
        if not self.may_be_private and any(kind_of(each) or is_localhost(each) for each in addresses):
            raise InvalidInput(f"{self.host} is not on the internet, so nothing is sent to it. {_REMEDY}")
