"""Tells users that something waits for them. A notice holds a link, and nothing of what the link leads to."""

from collections.abc import Callable, Iterable

from kitewell.core.change import Change
from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Message
from kitewell.core.principals import user_in
from kitewell.core.users import User

MESSENGERS = ExtensionPoint[Callable[[Change, User, Message, str], None]]("messengers")
"""Queues a notice for a user who has a mail address. It is given the subject, and the page below the project's."""


def tell(change: Change, people: Iterable[User], subject: Message, page: str) -> None:
    """Tell each of these people but the one who makes the change. The notices commit with it."""
    for user in people:
        if user.email and user.name != user_in(change.actor):
            for send in MESSENGERS:
                send(change, user, subject, page)
