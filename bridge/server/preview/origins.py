"""A preview's addresses. Browsers take every name under `localhost` to loopback, so they all share the hub's port.

`KEY.localhost` is the frame, a page of bridge's own. `PORT.KEY.localhost` is the session's server on PORT. Cookies
ignore ports but not names, so those of `localhost` and of other previews stay out of reach.
"""

import re
from dataclasses import dataclass
from urllib.parse import quote, urljoin, urlsplit

LOCAL_NAME = r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])"
_HOST = re.compile(r"(?:([1-9][0-9]{0,4})\.)?([0-9a-f]{32})\.localhost(?::([0-9]{1,5}))?")
_LOCAL_HOST = re.compile(rf"{LOCAL_NAME}(?::([0-9]{{1,5}}))?", re.IGNORECASE)
_AS_WRITTEN = "%/?#[]@!$&'(),*+;=:"


@dataclass(frozen=True, slots=True)
class Origins:
    key: str
    hub_port: int
    """As the browser knows it, which behind a tunnel is not the one that the hub listens on."""

    @staticmethod
    def parse(host: str) -> "tuple[Origins, int | None] | None":
        """The preview that a Host names, and the server's port unless it names the frame."""
        if not (found := _HOST.fullmatch(host)):
            return None
        return Origins(found[2], int(found[3] or 80)), int(found[1]) if found[1] else None

    @property
    def domain(self) -> str:
        return f"{self.key}.localhost"

    @property
    def host(self) -> str:
        return self.domain if self.hub_port == 80 else f"{self.domain}:{self.hub_port}"

    @property
    def frame(self) -> str:
        return f"http://{self.host}"

    def server(self, port: int | str) -> str:
        return f"http://{port}.{self.host}"

    def link(self, port: int, path: str) -> str:
        """Opens the frame on a page of a server."""
        return f"{self.frame}/#{port}{_escaped(path)}"

    def for_server(self, url: str) -> str | None:
        """An address of this preview as the session knows it. None for any other."""
        found = re.fullmatch(rf"http://([0-9]+)\.{re.escape(self.host)}(/.*)?", url)
        return f"http://localhost:{found[1]}{found[2] or ''}" if found else None

    def for_browser(self, url: str, port: int) -> str | None:
        """Where an address that the server on `port` gave is in this preview. None if it leads elsewhere.

        The origin is always written anew, so it does not matter whether a browser would read `url` as Python does.
        """
        try:
            parts = urlsplit(urljoin(f"http://localhost:{port}/", self.for_server(url) or url))
        except ValueError:
            return None
        if parts.scheme != "http" or not (found := _LOCAL_HOST.fullmatch(parts.netloc)):
            return None
        rest = parts._replace(scheme="", netloc="", path="").geturl()
        return self.server(int(found[1] or 80)) + _escaped(f"/{parts.path.removeprefix('/')}{rest}")


def _escaped(path: str) -> str:
    return quote(path, safe=_AS_WRITTEN, errors="surrogateescape")
