"""How colleagues reach the console: at the office's address with TLS, or through a reverse proxy."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from kitewell.core.config import editing
from kitewell.core.config.device import Office
from kitewell.core.device import Device, OfficeAddress
from kitewell.core.editing_files import rewrite_device_file
from kitewell.core.errors import Invalid, KitewellError, NotFound
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OWNER
from kitewell.core.records import Download, Record

Names = Annotated[list[str], Meta(max_length=20, description="This computer's names and addresses on the network")]


class Network(Record, frozen=True):
    url: str
    """The address in links for colleagues."""
    office: Office | None
    office_url: str | None
    fingerprint: str | None
    """The SHA-256 of the office's certificate, to compare with what a browser shows."""
    certificate_file: str | None
    problem: Message | None
    """Why the office's address is not served."""
    proxy_url: str | None
    proxy_address: str | None
    proxy_target: str
    """Where a proxy on this computer passes requests to."""


@operation(OWNER, Route("GET", "/network"))
async def get_network(device: Device) -> Network:
    """How colleagues reach the console."""
    await device.refresh()
    served = device.office if isinstance(device.office, OfficeAddress) else None
    proxy = device.settings.proxy
    return Network(
        url=device.shared_url,
        office=device.settings.office,
        office_url=served.url if served else None,
        fingerprint=served.fingerprint if served else None,
        certificate_file=served.certificate_file if served else None,
        problem=device.office if isinstance(device.office, Message) else None,
        proxy_url=proxy.origin if proxy else None,
        proxy_address=proxy.address if proxy else None,
        proxy_target=device.api_url,
    )


@operation(OWNER, Route("PUT", "/network/office"))
async def open_to_office(
    device: Device,
    *,
    listen: str = str(Office().listen),
    names: Names | None = None,
    cert: str | None = None,
    key: str | None = None,
) -> Network:
    """Serve the console and the API on the network with TLS, at once. Without `cert` and `key`, Kitewell makes them."""
    if bool(cert) != bool(key):
        raise Invalid("Give both the certificate's file and its key's, or neither.")
    listen = f"{Office().listen.host}:{listen}" if listen.isdecimal() else listen
    office = {"listen": listen, "names": names, "tls": cert and {"cert": cert, "key": key}}
    before = editing.current(device.home.device_file)
    await _change(device, {("office",): {name: value for name, value in office.items() if value}})
    if isinstance(problem := device.office, Message):
        await rewrite_device_file(device, lambda _: before)
        raise KitewellError("{problem} Nothing was changed.", problem=problem)
    return await get_network(device)


@operation(OWNER, Route("DELETE", "/network/office"))
async def close_to_office(device: Device) -> Network:
    """Stop serving the office's address."""
    await _change(device, {("office",): None})
    return await get_network(device)


@operation(OWNER, Route("PUT", "/network/proxy"))
async def set_proxy(device: Device, *, url: str, address: str | None = None) -> Network:
    """Name the reverse proxy that ends TLS. `address` is where it connects from, by default this computer."""
    await _change(device, {("proxy",): {"url": url.strip(), **({"address": address.strip()} if address else {})}})
    return await get_network(device)


@operation(OWNER, Route("DELETE", "/network/proxy"))
async def remove_proxy(device: Device) -> Network:
    """Believe no proxy."""
    await _change(device, {("proxy",): None})
    return await get_network(device)


@operation(OWNER, Route("GET", "/network/certificate"))
async def get_certificate(device: Device) -> Download:
    """The certificate of the office's address, for colleagues' computers to trust. It holds no key."""
    if not isinstance(device.office, OfficeAddress):
        raise NotFound("The console is not served on the office's network.")
    return Download("application/x-pem-file", _certificates_in(Path(device.office.certificate_file)), "kitewell.crt")


async def _certificates_in(file: Path) -> AsyncIterator[bytes]:
    """An owner's own file may also hold its key."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    for certificate in x509.load_pem_x509_certificates(await asyncio.to_thread(file.read_bytes)):
        yield certificate.public_bytes(Encoding.PEM)


async def _change(device: Device, changes: editing.Changes) -> None:
    await rewrite_device_file(device, lambda content: editing.edited(content, changes))
