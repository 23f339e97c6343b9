"""Lets a robot show how far a long job has come."""

from typing import Annotated

from msgspec import Meta

from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.robots.calls import RobotCall

Count = Annotated[int, Meta(ge=0, le=10**15)]


@operation(robots=ANY_ROBOT)
async def report(call: RobotCall, done: Count, total: Count) -> None:
    if call.show_progress:
        await call.show_progress(Message("{done:,} of {total:,} done", done=done, total=total))
