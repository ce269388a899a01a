"""A push service on loopback, with the browsers that are subscribed to it."""

import base64
import contextlib
import json
import os
from dataclasses import dataclass

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from tests.support.waiting import until


def _text(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _point(data):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data)


@dataclass
class Pushed:
    headers: dict
    key: str
    claims: dict
    message: dict


class Phone:
    def __init__(self, endpoint):
        self._key, self._secret = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        self._public = self._key.public_key().public_bytes(*form)
        self.subscription = {"endpoint": endpoint, "keys": {"p256dh": _text(self._public), "auth": _text(self._secret)}}
        self.received, self.refusals, self._read = [], [], 0

    def decrypt(self, body):
        """RFC 8291, section 3.4."""
        salt, sender, sealed = body[:16], body[21:86], body[86:]
        shared = self._key.exchange(ec.ECDH(), _point(sender))
        material = HKDF(hashes.SHA256(), 32, self._secret, b"WebPush: info\0" + self._public + sender).derive(shared)
        key = HKDF(hashes.SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
        nonce = HKDF(hashes.SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
        plain = AESGCM(key).decrypt(nonce, sealed, None).rstrip(b"\0")
        assert plain.endswith(b"\2")
        return json.loads(plain[:-1])

    async def next(self):
        await until(lambda: len(self.received) > self._read)
        self._read += 1
        return self.received[self._read - 1]


class LoopbackPush:
    def __init__(self):
        self.origin, self._phones = "", []

    def phone(self):
        self._phones.append(Phone(f"{self.origin}/secret-path/{len(self._phones)}?a=b"))
        return self._phones[-1]

    async def take(self, request):
        phone = self._phones[int(request.match_info["phone"])]
        if phone.refusals:
            return phone.refusals.pop(0)
        fields = dict(
            each.split("=", 1) for each in request.headers["Authorization"].removeprefix("vapid ").split(", ")
        )
        signer = _point(base64.urlsafe_b64decode(fields["k"] + "=="))
        claims = jwt.decode(fields["t"], signer, ["ES256"], audience=self.origin)
        phone.received.append(Pushed(dict(request.headers), fields["k"], claims, phone.decrypt(await request.read())))
        return web.Response(status=201)


@contextlib.asynccontextmanager
async def push_service(tls=None):
    service, app = LoopbackPush(), web.Application()
    app.router.add_post("/secret-path/{phone}", service.take)
    runner = web.AppRunner(app)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        service.origin = f"http{'s' if tls else ''}://127.0.0.1:{runner.addresses[0][1]}"
        yield service
    finally:
        await runner.cleanup()
