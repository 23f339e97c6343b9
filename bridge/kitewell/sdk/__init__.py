"""What a Python robot is written with. Each module that robots can use has its own file here, such as `sdk.tasks`."""

from kitewell.model import Invalid, NotFound, Payload, Produced
from kitewell.model import KitewellError as Decline
from kitewell.sdk.context import Context, Misconfigured, Result

__all__ = ["Context", "Decline", "Invalid", "Misconfigured", "NotFound", "Payload", "Produced", "Result"]
