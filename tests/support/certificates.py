"""Throwaway keys and certificates for servers on loopback, all in PEM."""

import functools
import ipaddress
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    def __init__(self) -> None:
        self._key = _new_key()
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.certificate = self._sign("authority", self._key, x509.BasicConstraints(True, None), signs_certificates)

    def issue_for_loopback(self) -> tuple[str, str]:
        """A server's certificate and its key."""
        key = _new_key()
        address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        key_text = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
        return self._sign("server", key, address), key_text

    def _sign(self, subject: str, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> str:
        now = datetime.now(UTC)
        validity = (now - timedelta(hours=1), now + timedelta(days=1))
        builder = x509.CertificateBuilder(
            _name("authority"), _name(subject), key.public_key(), x509.random_serial_number(), *validity
        )
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in (own_id, issuer_id, *extensions):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()


@functools.cache
def _sandbox_folder() -> tempfile.TemporaryDirectory[str]:
    """Made once for each process, and removed when it ends."""
    folder = tempfile.TemporaryDirectory(prefix="nodegroup-certificates-")
    authority = Authority()
    certificate, key = authority.issue_for_loopback()
    for name, text in {"authority.pem": authority.certificate, "server.pem": certificate, "key.pem": key}.items():
        Path(folder.name, name).write_text(text)
    return folder


def trusted_file() -> Path:
    """The authority of the sandbox's certificate."""
    return Path(_sandbox_folder().name, "authority.pem")


def sandbox_files() -> tuple[Path, Path]:
    """The sandbox's certificate and its key."""
    return Path(_sandbox_folder().name, "server.pem"), Path(_sandbox_folder().name, "key.pem")


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
