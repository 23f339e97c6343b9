"""Events that a robot raises by name."""

from typing import Annotated

from msgspec import Meta

from kitewell.core.change import Change
from kitewell.core.errors import Invalid
from kitewell.core.events import is_reserved
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.records import Payload

EventName = Annotated[str, Meta(pattern=r"^[A-Za-z][\w.:/-]{0,199}\Z", description="a name like erp.order.created")]


def refuse_reserved(name: str) -> None:
    if is_reserved(name):
        raise Invalid(
            "Only Kitewell raises {name!r}. Choose a name of your own, such as 'erp.order.created'.", name=name
        )


@operation(robots=ANY_ROBOT, third_party={"reserved": False})
def raise_event(
    change: Change, *, name: EventName, payload: Payload, key: str | None = None, reserved: bool = True
) -> None:
    """`reserved` allows the names of Kitewell's own events."""
    if not reserved:
        refuse_reserved(name)
    change.raise_event(name, payload, key)
