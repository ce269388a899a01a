"""The authority that only sandboxes trust, and the user's own trust, by which servers are verified."""

import base64
import contextlib
import datetime
import functools
import os
import re
import ssl
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from bridge.policy.network.addresses import as_address

_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
_NAMING_A_BUNDLE = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
    *("GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NPM_CONFIG_CAFILE", "AWS_CA_BUNDLE", "DENO_CERT", "CONDA_SSL_VERIFY"),
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----")
_PEM = serialization.Encoding.PEM


class Authority:
    """Its key is only ever in this process's memory."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"bridge sandbox {os.urandom(4).hex()}")])
        certificate = self._sign(self._draft(self._name, self._key, is_authority=True, days=3650))
        self.certificate = certificate.public_bytes(serialization.Encoding.DER)
        self.context_for = functools.lru_cache(maxsize=256)(self._context_for)

    def _draft(
        self, name: x509.Name, key: ec.EllipticCurvePrivateKey, is_authority: bool, days: int
    ) -> x509.CertificateBuilder:
        """It has each extension that OpenSSL's strict mode asks for, which Python turns on from 3.13."""
        now, public = datetime.datetime.now(datetime.UTC), key.public_key()
        usage = x509.KeyUsage(True, False, False, False, False, is_authority, is_authority, False, False)
        lifetime = now - datetime.timedelta(days=2), now + datetime.timedelta(days=days)
        return (
            x509.CertificateBuilder(self._name, name, public, x509.random_serial_number(), *lifetime)
            .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )

    def _sign(self, draft: x509.CertificateBuilder) -> x509.Certificate:
        return draft.sign(self._key, hashes.SHA256())

    def _context_for(self, host: str) -> ssl.SSLContext:
        key, address = ec.generate_private_key(ec.SECP256R1()), as_address(host)
        # Behind a proxy, npm checks the certificate of a server that it knows by address against `localhost`.
        known_as = [x509.IPAddress(address), x509.DNSName("localhost")] if address else [x509.DNSName(host)]
        names = x509.SubjectAlternativeName(known_as)
        certificate = self._sign(
            self._draft(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, host[:64])]), key, False, days=390)
            .add_extension(names, critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        )
        secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with _as_file(certificate.public_bytes(_PEM)) as public, _as_file(secret) as private:
            context.load_cert_chain(public, private)
        return context


@contextlib.contextmanager
def _as_file(content: bytes) -> Iterator[str]:
    """OpenSSL takes a key only from a file. This one is a pipe, so it is on no disk, and can be read once."""
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as file:
            file.write(content)
        yield f"/dev/fd/{reader}"


def system_roots() -> list[bytes]:
    return certificates_in([next(filter(os.path.isfile, _SYSTEM_BUNDLES), certifi.where())])


def users_roots(env: Mapping[str, str], files: Iterable[str] = ()) -> list[bytes]:
    """What any of the user's programs is told to trust."""
    named = (path for name, value in env.items() if name.upper() in _NAMING_A_BUNDLE for path in value.split(":"))
    return list(filter(_is_certificate, certificates_in([*named, *files])))


def certificates_in(paths: Iterable[str]) -> list[bytes]:
    """Only the certificates are taken, since such a file can hold a private key too."""
    found = []
    for path in map(Path, filter(os.path.isabs, paths)):
        for file in path.glob("*") if os.path.isdir(path) else [path]:
            with contextlib.suppress(OSError, ValueError):
                found += [base64.b64decode(text) for text in _CERTIFICATE.findall(file.read_bytes())]
    return list(dict.fromkeys(found))


def _is_certificate(der: bytes) -> bool:
    """One that is damaged would make programs refuse the whole bundle."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=der)
    except (ssl.SSLError, ValueError):
        return False
    return True


def verifying(roots: Iterable[bytes]) -> ssl.SSLContext:
    """Not in strict mode, which would refuse many a company's authority that curl and npm accept."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=b"".join(roots))
    context.set_alpn_protocols(["http/1.1"])
    return context
