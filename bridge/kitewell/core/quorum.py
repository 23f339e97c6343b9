"""Who has to say yes to an approval, and how many of them.

A person counts once, whichever of their tokens they use. The device's owner is one person, with the role `owner`.
A token with no user, and a command in a step, are no person.
"""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from kitewell.core import users
from kitewell.core.errors import BadValue, Conflict, Forbidden
from kitewell.core.messages import Advice, Message, plural
from kitewell.core.principals import DEVICE_OWNER, user_in
from kitewell.core.records import Record
from kitewell.core.users import User
from kitewell_shared.transactions import Reader

MOST = 20


class Seat(NamedTuple):
    """Someone in whose name a person can decide: themselves, or a user whose deputy they are."""

    name: str
    role: str


class Vote(Record, frozen=True):
    """One person's yes."""

    person: str
    in_place_of: str | None
    """The user whose deputy they were."""
    at: datetime
    note: str | None


class Quorum(Record, frozen=True, omit_defaults=True):
    by: list[str] = []
    """Users and roles. If it is empty, anyone who may decide counts."""
    count: int = 1

    @classmethod
    def of(cls, by: Sequence[str], count: int) -> "Quorum":
        """The quorum that a file's `by` and `count` give. Raises BadValue if no one could ever meet it."""
        names = list(dict.fromkeys(users.normal_name(name) for each in by for name in each.split(",") if name.strip()))
        if not 1 <= count <= MOST:
            raise BadValue("`count` is a number of people from 1 to {most}.", most=MOST)
        for name in names:
            if not users.NAME.fullmatch(name):
                raise BadValue("`by` takes users and roles, written out, and {name!r} is neither.", name=name)
            if name in users.ROLES and name not in users.DECIDING_ROLES:
                raise BadValue("The role {role} decides on nothing. Name owner, bookkeeper or approver.", role=name)
        if 0 < len(names) < count and set(names).isdisjoint(users.ROLES):
            raise BadValue("`count` is {count}, but `by` names fewer people than that.", count=count)
        return cls(names, count)

    @property
    def needs_people(self) -> bool:
        """False for the usual approval, on which any token with the permission can decide."""
        return bool(self.by) or self.count > 1

    @property
    def wording(self) -> Message:
        if not self.by:
            return plural(
                self.count, "It needs the approval of {count} person.", "It needs the approval of {count} people."
            )
        return plural(
            self.count,
            "It needs the approval of {count} person among: {by}.",
            "It needs the approval of {count} people among: {by}.",
            by=", ".join(self.by),
        )

    def admits(self, seat: Seat) -> bool:
        return not self.by or seat.name in self.by or seat.role in self.by

    def free_seat(self, seats: Sequence[Seat], votes: Sequence[Vote]) -> Seat | None:
        """The seat from which a person can still say yes. Their own comes first in `seats`."""
        if not seats or any(seats[0].name in (vote.person, vote.in_place_of) for vote in votes):
            return None
        taken = {name for vote in votes for name in (vote.person, vote.in_place_of)}
        return next((seat for seat in seats if self.admits(seat) and seat.name not in taken), None)

    def require_say(self, seats: Sequence[Seat]) -> None:
        """Raise unless the person with these seats may decide."""
        if self.needs_people and not seats:
            advice = Advice("Give a token its user", "token create NAME --user NAME", "settings/tokens")
            raise Forbidden(
                "{rule} A step, or a token that has no user, is no person.", rule=self.wording, advice=advice
            )
        if self.needs_people and not any(map(self.admits, seats)):
            raise Forbidden("{rule} You are not one of them.", rule=self.wording)

    def vote(self, seats: Sequence[Seat], votes: Sequence[Vote], at: datetime, note: str | None) -> Vote:
        self.require_say(seats)
        if (seat := self.free_seat(seats, votes)) is None:
            raise Conflict("Your approval is counted already. This waits for another person.")
        return Vote(seats[0].name, None if seat == seats[0] else seat.name, at, note)

    def deciders(self, db: Reader, today: date) -> list[User]:
        """The users who can say yes, themselves or as a deputy."""
        able = (user for user in users.listed(db) if user.may_decide)
        return [user for user in able if any(map(self.admits, _seats_of_user(db, user, today)))]

    def shortage(self, db: Reader) -> Message | None:
        """Why the project's present users cannot meet it, or who in `by` cannot count."""
        able = [Seat(user.name, user.role) for user in users.listed(db) if user.may_decide]
        advice = Advice("See the users", "user list", "settings/users")
        for name in self.by:
            if name not in users.ROLES and name not in (seat.name for seat in able):
                return Message("{name} is no owner, bookkeeper or approver of this project.", name=name, advice=advice)
        if sum(map(self.admits, [*able, _DEVICE_OWNERS_SEAT])) < self.count:
            return Message("{rule} This project does not have that many.", rule=self.wording, advice=advice)
        return None


ANYONE = Quorum()
_DEVICE_OWNERS_SEAT = Seat("owner", "owner")


def seats_of(db: Reader, actor: str, today: date) -> list[Seat]:
    """The actor's own seat, and then those of the users whose deputy they are. Empty if the actor is no person."""
    if actor == DEVICE_OWNER.actor:
        return [_DEVICE_OWNERS_SEAT]
    user = users.find(db, user_in(actor) or "")
    return _seats_of_user(db, user, today) if user and user.may_decide else []


def _seats_of_user(db: Reader, user: User, today: date) -> list[Seat]:
    away = (other for other in users.represented_by(db, user.name, today) if other.may_decide)
    return [Seat(each.name, each.role) for each in (user, *away)]
