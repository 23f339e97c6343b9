"""The errors that are meant for a person. Each has the code and the status that the API answers with."""

from kitewell.core.messages import Advice, Message


class KitewellError(Exception):
    """Something could not be done. The message says what happened, to what, and what to do next.

    It takes a `Message`, or what one is made of: `NotFound("There is no task {id!r}.", id=task_id)`.
    """

    code = "not_done"
    status = 422

    def __init__(self, text: object = "", /, *, advice: Advice | None = None, **arguments: object) -> None:
        self.message = text if isinstance(text, Message) else Message(str(text), advice=advice, **arguments)
        super().__init__(self.message)


class Invalid(KitewellError):
    code = "invalid"
    status = 400


class BadValue(Invalid, ValueError):
    """A setting cannot have this value. The reader of the settings file adds the line and the key to the message."""


class BadKey(BadValue):
    """The same for a rule that spans a mapping. `key` is the path from that mapping to the setting that is wrong."""

    def __init__(self, message: Message, *, key: str) -> None:
        super().__init__(message)
        self.key = key


class Unauthorized(KitewellError):
    code = "unauthorized"
    status = 401


class Forbidden(KitewellError):
    code = "forbidden"
    status = 403


class NotFound(KitewellError):
    code = "not_found"
    status = 404


class Conflict(KitewellError):
    code = "conflict"
    status = 409


class Stale(Conflict):
    """A write names a version that has changed since it was read. A step that meets this runs again."""


class TooLarge(KitewellError):
    code = "too_large"
    status = 413


class Unavailable(KitewellError):
    code = "unavailable"
    status = 503


class WrongMethod(KitewellError):
    code = "method_not_allowed"
    status = 405
