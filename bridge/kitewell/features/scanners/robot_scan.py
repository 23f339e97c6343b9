"""The scanner, for the robot doc-scan. The robot's worker imports this module, so it stays light."""

from collections.abc import Sequence

from kitewell.core.messages import Message, joined
from kitewell.core.operations import operation
from kitewell.core.principals import only_robot
from kitewell.core.records import Payload, Produced, Record
from kitewell.core.robots.calls import RobotCall
from kitewell.features.scanners.settings import Side


class Scanned(Record, frozen=True):
    """A robot's `Result`, in types that can be sent to its worker."""

    ok: bool
    summary: Message
    produced: Sequence[Produced]
    data: Payload | None


@operation(robots=only_robot("doc-scan"))
async def scan(call: RobotCall, *, scanner: str | None, side: Side | None, changes: Payload) -> Scanned:
    """Scan, and commit the documents at once. `changes` replace settings of the profile."""
    from kitewell.features.scanners.channel import scanning

    result = await scanning.scan(call, scanner, side, changes)
    return Scanned(result.ok, joined(result.summary), result.produced, result.data)
