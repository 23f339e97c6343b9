"""Adding, changing and removing a project's users."""

from datetime import date
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict, replace

from kitewell.core import roles, users
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.lifecycle import access_changed
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import ACCESS, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import moment
from kitewell.core.store import tokens
from kitewell.core.users import Role, User
from kitewell.features.access.logins import require_say_over_account
from kitewell.features.access.tokens import Only, known_runnables
from kitewell.formats.dates import typed_day
from kitewell.formats.mail.heading import is_address
from kitewell.interfaces.console import logins
from kitewell.interfaces.console.accounts import Accounts
from kitewell_shared.transactions import Reader, Transaction

Text = Annotated[str, Meta(max_length=320)]
Day = Annotated[str, Meta(max_length=40, description="A date, `tomorrow`, or a distance such as `2 weeks`")]


class UserInfo(User, frozen=True, kw_only=True):
    has_password: bool
    has_second_factor: bool


def described(project: OpenProject, user: User) -> UserInfo:
    account = project.device.part(Accounts).get(user.name)
    return UserInfo(
        **asdict(user), has_password=bool(account.password_hash), has_second_factor=bool(account.locked_key)
    )


@operation(ACCESS, Route("GET", "/users"))
async def list_users(project: OpenProject) -> list[UserInfo]:
    """The users of this project, by name."""
    return [described(project, user) for user in users.listed(project.db.quick)]


@operation(ACCESS, Route("GET", "/users/{name}"))
async def get_user(project: OpenProject, *, name: str) -> UserInfo:
    """One user."""
    return described(project, users.get(project.db.quick, name))


@operation(ACCESS, Route("POST", "/users", Status(201)))
async def add_user(
    project: OpenProject, *, name: Text, role: Role, email: Text | None = None, only: Only | None = None
) -> UserInfo:
    """Give a person a role in this project. They have one password for all projects, which they set through a link."""
    name, device = users.normal_name(name), project.device
    if not users.NAME.fullmatch(name):
        raise Invalid(
            "{name!r} cannot name a user. Use up to 64 letters, digits and . - _ @, with no spaces.", name=name
        )
    if name in users.ROLES:
        raise Invalid("{name!r} is the name of a role. Use the person's own name.", name=name)
    only = await known_runnables(project, only)
    user = User(name=name, role=role, only=only, email=_address(email), created_at=moment(project.clock.now()))
    if not (roles.projects_of(device, name) or device.unopened):  # a removed project may have left a namesake's
        device.part(Accounts).delete(name)

    def add(tx: Transaction) -> None:
        if users.find(tx, name):
            advice = Advice("Change their role", "user set {name} --role ROLE", "settings/users/{name}")
            raise Conflict("This project has a user {name} already.", name=name, advice=advice)
        _save(tx, user)

    await project.db.write(add)
    return described(project, user)


@operation(ACCESS, Route("PATCH", "/users/{name}"))
async def change_user(
    project: OpenProject,
    principal: Principal,
    *,
    name: str,
    role: Role | None = None,
    email: Text | None = None,
    only: Only | None = None,
    deputy: Text | None = None,
    until: Day | None = None,
    reset_second_factor: bool = False,
) -> UserInfo:
    """Change what is given. Empty text or an empty list clears it. A new role ends the person's sessions."""
    before, ids = users.get(project.db.quick, name), await known_runnables(project, only)
    if reset_second_factor:
        require_say_over_account(project, principal, before.name)

    def change(tx: Transaction) -> User:
        user = with_details(tx, users.get(tx, name), project.clock.today(), email, deputy, until)
        _save(tx, user := replace(user, role=role or user.role, only=user.only if only is None else ids))
        return user

    user = await project.db.write(change)
    if reset_second_factor:
        project.device.part(Accounts).remove_second_factor(user.name)
    if user.role != before.role or reset_second_factor:
        logins.end_all_of(project.device, user.name, "session")
    return described(project, user)


@operation(ACCESS, Route("DELETE", "/users/{name}"))
async def remove_user(project: OpenProject, *, name: str) -> None:
    """End a person's role, sessions and tokens. The journal and the history still name them."""
    name, device = users.get(project.db.quick, name).name, project.device

    def remove(tx: Transaction) -> None:
        users.remove(tx, name)
        tokens.revoke_all_of(tx, name, project.clock.now())

    await project.db.write(remove)
    logins.end_all_of(device, name)
    if not (roles.projects_of(device, name) or device.unopened):
        device.part(Accounts).delete(name)
    await access_changed(device)


def with_details(db: Reader, user: User, today: date, email: str | None, deputy: str | None, until: str | None) -> User:
    """The user with the changes that they can also make themselves. None changes nothing, and empty text clears."""
    if email is not None:
        user = replace(user, email=_address(email))
    if deputy is not None:
        user = replace(user, deputy=_deputy(db, user, deputy) if deputy.strip() else None, away_until=None)
    if until is not None:
        user = replace(user, away_until=typed_day(until, today) if until.strip() else None)
        if user.away_until and not user.deputy:
            raise Invalid("Name the deputy too, or leave the day out.")
        if user.away_until and user.away_until < today:
            raise Invalid("The absence would have ended already, on {day}.", day=user.away_until)
    return user


def _deputy(db: Reader, user: User, typed: str) -> str:
    deputy = users.get(db, typed)
    if deputy.name == user.name:
        raise Invalid("No one can be their own deputy.")
    if not deputy.may_decide:
        raise Invalid("{name} cannot be a deputy. That takes an owner, a bookkeeper or an approver.", name=deputy.name)
    return deputy.name


def _address(typed: str | None) -> str | None:
    if (address := (typed or "").strip()) and not is_address(address):
        raise Invalid("{text!r} is not one mail address. Write it like ada@example.com.", text=address)
    return address or None


def _save(tx: Transaction, user: User) -> None:
    if user.role == "owner" and user.only:
        raise Invalid("An owner does everything, and cannot be limited to some workflows. Choose another role.")
    users.save(tx, user)
    if not user.may_decide:
        users.end_deputyships(tx, user.name)
