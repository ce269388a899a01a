"""What the browser is told to enforce, and which headers pass between it and a session's server."""

import re
from collections.abc import Iterable

from bridge.server.preview.origins import Origins

Headers = list[tuple[str, str]]

SANDBOX = "allow-scripts allow-same-origin allow-forms allow-modals allow-pointer-lock"
"""It leaves out pop-ups, downloads, other programs' addresses, and navigating the frame or the panel."""

# Browsers keep gaining headers that make them connect somewhere, so a header that is not named here is dropped.
_PASSED = re.compile(
    r"accept-ranges|age|allow|cache-control|content-(disposition|encoding|language|length|range|type)|date|etag|expires"
    r"|last-modified|pragma|retry-after|server-timing|vary|(access-control|grpc|hx|next|ratelimit|turbo|x)-.+"
)
_NOT_PASSED = re.compile(
    r"x-(frame-options|dns-prefetch-control|sourcemap|xss-protection|accel-.+|sendfile|.*(csp|security-policy).*)"
)
_NOT_SENT = re.compile(
    r"host|connection|keep-alive|te|trailer|upgrade|expect|accept-encoding|forwarded|(proxy|sec-websocket|x-forwarded)-.+"
)
_COOKIE_SCOPE = ("domain", "samesite", "secure", "partitioned")


def for_pages(origins: Origins) -> dict[str, str]:
    """These go on every answer, since a worker's script or an SVG image is under its own headers."""
    servers = origins.server("*")
    policy = (
        f"default-src {servers} ws://*.{origins.host} data: blob: 'unsafe-inline' 'unsafe-eval'; "
        f"form-action {servers}; object-src 'none'; "
        f"frame-ancestors {servers} {origins.frame} {_panels(origins)}; sandbox {SANDBOX}"
    )
    return _enforcing(origins, policy)


def for_frame(origins: Origins, nonce: str) -> dict[str, str]:
    """A page's own policy does not say where it may navigate to. That of the frame around it does."""
    servers = origins.server("*")
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; frame-src {servers}; "
        f"connect-src 'self' {servers}; base-uri 'none'; form-action 'none'; frame-ancestors {_panels(origins)}"
    )
    return _enforcing(origins, policy) | {"Cache-Control": "no-store", "Cross-Origin-Opener-Policy": "same-origin"}


def _panels(origins: Origins) -> str:
    return f"http://127.0.0.1:{origins.hub_port} http://localhost:{origins.hub_port}"


def _enforcing(origins: Origins, policy: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        # This covers what the policy cannot: WebRTC, and the look-ups and connections that a page can hint at.
        # Redirects are safe to allow, since the hub writes the origin of each.
        "Connection-Allowlist": f'("{origins.server("*")}");redirects=allow;webrtc=block',
        "X-DNS-Prefetch-Control": "off",
        "Origin-Agent-Cluster": "?1",
    }


def to_server(headers: Iterable[tuple[str, str]], origins: Origins) -> Headers:
    """The server sees a browser at `localhost`, which its checks of Origin and Referer expect."""
    return [
        (name, (origins.for_server(value) or value) if name.lower() in ("origin", "referer") else value)
        for name, value in headers
        if not _NOT_SENT.fullmatch(name.lower())
    ]


def to_browser(headers: Headers, origins: Origins, port: int) -> Headers:
    """The names are in lower case. `Location` is left to the caller, who refuses one that leads out."""
    passed = []
    for name, value in headers:
        if name == "set-cookie":
            passed.append((name, _cookie(value, origins)))
        elif name == "access-control-allow-origin" and value.startswith("http://"):
            passed.append((name, (origins.for_browser(value, port) or value).removesuffix("/")))
        elif _PASSED.fullmatch(name) and not _NOT_PASSED.fullmatch(name):
            passed.append((name, value))
    # Otherwise what a script fetched could be opened from the cache, outside the frame.
    return [*passed, ("vary", "Sec-Fetch-Dest")]


def _cookie(cookie: str, origins: Origins) -> str:
    """In the panel the page is a third party, which keeps only partitioned cookies. Its ports share them, as usual."""
    pair, *attributes = cookie.split(";")
    kept = [each for each in attributes if each.partition("=")[0].strip().lower() not in _COOKIE_SCOPE]
    domain = [] if pair.strip().lower().startswith("__host-") else [f" Domain={origins.domain}"]
    return ";".join([pair, *kept, *domain, " Secure; SameSite=None; Partitioned"])
