"""Approving the keys of the machines that `ssh` steps log in to."""

from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OWNER
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.features.ssh import hosts
from kitewell.features.ssh.hosts import HostKey, Target, offered_keys


class HostInfo(Record, frozen=True):
    host: str
    algorithm: str
    fingerprint: str


class Offer(Record, frozen=True):
    keys: list[HostInfo]
    """What the host shows now, the best first."""
    approved: HostInfo | None


@operation(OWNER, Route("GET", "/ssh/hosts"))
async def list_hosts(project: OpenProject) -> list[HostInfo]:
    """The approved keys. They hold for every project on this device."""
    return [_info(key) for key in hosts.approved(project).values()]


@operation(OWNER, Route("POST", "/ssh/hosts:scan"))
async def scan_host(project: OpenProject, *, host: str) -> Offer:
    """Ask a host for its keys. This approves nothing."""
    target = Target.parse(host)
    offered = await offered_keys(project.engine.context, target)
    known = hosts.approved(project).get(target.known_as)
    return Offer([_info(key) for key in offered], _info(known) if known else None)


@operation(OWNER, Route("POST", "/ssh/hosts:trust"))
async def trust_host(project: OpenProject, *, host: str, fingerprint: str) -> HostInfo:
    """Approve the host's key that has this fingerprint, in place of any earlier one."""
    target, wanted = Target.parse(host), fingerprint.strip().rpartition(":")[2].rstrip("=")
    for key in await offered_keys(project.engine.context, target):
        if key.fingerprint == f"SHA256:{wanted}":
            hosts.save(project, {**hosts.approved(project), key.known_as: key}.values())
            return _info(key)
    raise Conflict(
        "{address} shows no key with that SHA256 fingerprint, so nothing was approved.", address=target.address
    )


@operation(OWNER, Route("POST", "/ssh/hosts:forget"))
async def forget_host(project: OpenProject, *, host: str) -> None:
    """Withdraw the approval of a host's key."""
    keys = hosts.approved(project)
    if not keys.pop(Target.parse(host).known_as, None):
        raise NotFound("No key is approved for {host}.", host=host, advice=Advice("List those that are", "ssh hosts"))
    hosts.save(project, keys.values())


def _info(key: HostKey) -> HostInfo:
    target = Target.parse(key.known_as) if key.known_as.startswith("[") else Target(host=key.known_as)
    return HostInfo(target.address, key.algorithm, key.fingerprint)
