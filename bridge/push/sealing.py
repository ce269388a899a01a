"""Encrypting a message for one device (RFC 8291), and signing it as this hub's (VAPID, RFC 8292)."""

import base64
import time
from pathlib import Path

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from webpush import WebPush
from webpush.types import WebPushSubscription
from webpush.vapid import VAPID

from bridge.model.errors import InvalidInput, StorageError
from bridge.model.push import DeviceKeys
from bridge.model.textfiles import write_atomically

_SIGNATURE_SECONDS = 12 * 3600


def check_keys(keys: DeviceKeys) -> None:
    try:
        point, secret = (base64.urlsafe_b64decode(f"{each}==") for each in (keys.p256dh, keys.auth))
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
        if (len(point), len(secret)) != (65, 16):
            raise ValueError
    except ValueError:
        raise InvalidInput(
            "`keys` must be a browser's: a P-256 point and a secret of 16 bytes, in base64url."
        ) from None


class Sealer:
    """Each subscription is tied to the hub's key, which is therefore made once and never replaced."""

    def __init__(self, file: Path, contact: str) -> None:
        try:
            if not file.exists():
                file.parent.mkdir(mode=0o700, exist_ok=True)
                write_atomically(file, VAPID.generate_keys()[0], sync=True)
            self._private = file.read_bytes()
            public = serialization.load_pem_private_key(self._private, None).public_key()
        except OSError as error:
            raise StorageError(f"Cannot use {file}: {error.strerror}.") from error
        except (ValueError, TypeError):
            raise StorageError(f"{file} is damaged. Delete it, and turn push on again on each device.") from None
        self._contact = contact
        self.public_key = VAPID.get_application_server_key(public)
        pem = public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        self._library = WebPush(self._private, pem, contact)

    def encrypt(self, message: str, endpoint: str, keys: DeviceKeys) -> bytes:
        subscription = WebPushSubscription.model_validate({"endpoint": endpoint, "keys": dict(keys)})
        return self._library.get(message, subscription).encrypted

    def authorization(self, origin: str) -> str:
        """The library's own header leaves the port out of the origin, and takes only a mail address as the contact."""
        claims = {"aud": origin, "exp": int(time.time()) + _SIGNATURE_SECONDS, "sub": self._contact}
        return f"vapid t={jwt.encode(claims, self._private, 'ES256')}, k={self.public_key}"
