"""Choosing the gateway."""

from datetime import datetime

from kitewell.core.device import Device
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OWNER, STATUS
from kitewell.core.records import Record
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.client import GatewayRefused, connect
from kitewell.features.webhooks.relay.link import Link
from kitewell_shared.protocol import Poll


class RelayStatus(Record, frozen=True):
    url: str | None
    public_url: str | None
    embedded: bool
    connected: bool
    last_success: datetime | None
    last_error: Message | None


@operation(STATUS)
async def relay_status(device: Device) -> RelayStatus:
    relay = device.part(Relay)
    health = relay.health.status() if relay.health else None
    return RelayStatus(
        url=relay.link.url if relay.link else None,
        public_url=relay.public_url,
        embedded=bool(relay.link and relay.link.embedded),
        connected=relay.connected,
        last_success=health.last_success if health else None,
        last_error=health.last_error if health else None,
    )


@operation(STATUS)
async def standby_reason(device: Device) -> Message:
    return device.standby.message


@operation(OWNER, Route("PUT", "/gateway"))
async def connect_gateway(device: Device, *, url: str, key: str, take_over: bool = False) -> None:
    """Try a device key at a hosted gateway, and remember both."""
    link, identity = Link.checked(url, key), device.part(Relay).identity
    if device.standby.reason and not take_over:
        raise Conflict(device.standby.message)
    try:
        async with connect(link) as gateway:
            await gateway.poll(Poll(identity.bridge_id, wait=0))
    except GatewayRefused as refused:
        if refused.answer == 409 and not take_over:
            raise Conflict(refused.message) from None
        if refused.answer not in (409, 428):  # 428: the key is good, and no bridge has used it yet
            raise
    identity.save_link(link)
    if take_over:
        identity.take_over_file.touch()
        await _leave_standby(device)
    await device.refresh()
    if device.running and device.part(Relay).link == link:
        await device.part(Relay).until_announced(35)


@operation(OWNER, Route("POST", "/gateway:take-over"))
async def take_over(device: Device) -> None:
    """Use this bridge in place of its original, or of the one that the gateway serves."""
    identity = device.part(Relay).identity
    if link := identity.hosted_link():
        await connect_gateway(device, url=link.url, key=link.key, take_over=True)
    elif device.standby.reason:
        await _leave_standby(device)
        await device.refresh()
    else:
        raise Invalid(
            "No hosted gateway is set.", advice=Advice("Name one", "connect URL --take-over", "settings/gateway")
        )


async def _leave_standby(device: Device) -> None:
    device.standby.leave()
    for project in list(device.projects.values()):
        await project.refresh()


@operation(OWNER, Route("DELETE", "/gateway"))
async def disconnect_gateway(device: Device) -> None:
    """Forget the hosted gateway, and use the embedded one."""
    device.part(Relay).identity.save_link(None)
    await device.refresh()
