"""Listens on the office's network, with TLS, for as long as device.yaml says so."""

import asyncio
import ipaddress
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kitewell.app.certificate import renewing_context
from kitewell.core.config.device import Office
from kitewell.core.device import Device, OfficeAddress
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell_shared.files import write_whole
from kitewell_shared.serving import Address

VALID = timedelta(days=820)
"""Apple's systems refuse a certificate that is valid for more than 825 days."""
RENEWED_BEFORE = timedelta(days=30)
_LAST_REQUEST_SECONDS = 2


class OfficeListener:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._site: web.SockSite | None = None
        self._settings: Office | None = None
        self._port = 0

    async def follow(self, runner: web.ServerRunner) -> None:
        """Start, move or stop the listener, and renew its certificate. A failure is kept for people to see."""
        device, office = self._device, self._device.settings.office
        if self._site and office != self._settings:
            await self._stop(runner, self._site)
        self._settings = office
        try:
            device.office = await self._serve(runner, office) if office else None
        except KitewellError as error:
            device.office = error.message
        except OSError as error:
            device.office = Message("The office's address cannot be served: {error}.", error=error)

    async def _stop(self, runner: web.ServerRunner, site: web.SockSite) -> None:
        """Its connections end too, after their present request, since an open page would keep its own alive."""
        await site.stop()
        self._site = None
        for each in runner.server.connections if runner.server else ():
            if each.transport and each.transport.get_extra_info("sockname")[1] == self._port:
                each.close()  # an idle one then stays open, and would never answer
                asyncio.get_running_loop().call_later(_LAST_REQUEST_SECONDS, each.force_close)

    async def _serve(self, runner: web.ServerRunner, office: Office) -> OfficeAddress:
        home, host = self._device.home, socket.gethostname().lower()
        names = office.names or list(dict.fromkeys([host, f"{host.partition('.')[0]}.local"]))
        if office.tls:
            cert, key = home.root / office.tls.cert, home.root / office.tls.key
        else:
            cert, key = home.state / "office-certificate.pem", home.state / "office-key.pem"
            _keep_valid(cert, key, names, datetime.fromtimestamp(self._device.clock.now(), UTC))
        if self._site is None:
            context = renewing_context(cert, key)
            try:
                listener = office.listen.listen()
            except OSError as error:
                raise KitewellError(
                    "Cannot listen on {address}: {reason}. Choose another port.",
                    address=office.listen,
                    reason=error.strerror,
                ) from None
            self._site, self._port = web.SockSite(runner, listener, ssl_context=context), listener.getsockname()[1]
            await self._site.start()
        fingerprint = x509.load_pem_x509_certificates(cert.read_bytes())[0].fingerprint(hashes.SHA256())
        url = f"https://{Address(names[0].lower(), self._port)}".removesuffix(":443")
        return OfficeAddress(url, fingerprint.hex(":").upper(), str(cert))


def _keep_valid(cert: Path, key: Path, names: list[str], now: datetime) -> None:
    """Make a self-signed certificate, unless there is one for these names that stays valid for a while.

    It is no authority, so a computer that trusts it trusts it for these names alone.
    """
    alternatives = x509.SubjectAlternativeName(map(_subject, names))
    if not key.exists():
        cert.unlink(missing_ok=True)
        pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        write_whole(
            key, ec.generate_private_key(ec.SECP256R1()).private_bytes(pem, pkcs8, serialization.NoEncryption())
        )
    if cert.exists():
        old = x509.load_pem_x509_certificate(cert.read_bytes())
        same_names = old.extensions.get_extension_for_class(x509.SubjectAlternativeName).value == alternatives
        if same_names and old.not_valid_before_utc < now < old.not_valid_after_utc - RENEWED_BEFORE:
            return
    private = serialization.load_pem_private_key(key.read_bytes(), None)
    assert isinstance(private, ec.EllipticCurvePrivateKey)
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"Kitewell on {names[0]}"[:64])])
    start = now - timedelta(days=1)  # colleagues' clocks may be behind
    made = (
        x509.CertificateBuilder(subject, subject, private.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + VALID)
        .add_extension(alternatives, critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(private, hashes.SHA256())
    )
    write_whole(cert, made.public_bytes(serialization.Encoding.PEM), mode=0o644)


def _subject(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.lower())
