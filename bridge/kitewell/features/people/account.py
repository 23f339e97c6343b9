"""What users change for themselves, in the console. It has no routes, so that a token cannot take an account over."""

from typing import Annotated

from msgspec import Meta, structs

from kitewell.core import roles, users
from kitewell.core.errors import Invalid, Unauthorized
from kitewell.core.languages import Code
from kitewell.core.operations import operation
from kitewell.core.principals import MEMBER, Principal
from kitewell.core.project import OpenProject
from kitewell.features.people.users import Day, Text, UserInfo, described, with_details
from kitewell.interfaces.console import logins
from kitewell.interfaces.console.accounts import Accounts
from kitewell_shared.transactions import Reader, Transaction

Key = Annotated[str, Meta(pattern=r"^[A-Z2-7]{32}\Z", description="the key that the page has shown")]


@operation(MEMBER)
async def own_user(project: OpenProject, principal: Principal) -> UserInfo:
    return described(project, users.get(project.db.quick, _name(principal)))


@operation(MEMBER)
def possible_deputies(db: Reader) -> list[str]:
    return [user.name for user in users.listed(db) if user.may_decide]


@operation(MEMBER)
async def set_details(project: OpenProject, principal: Principal, *, email: Text, deputy: Text, until: Day) -> None:
    def save(tx: Transaction) -> None:
        users.save(tx, with_details(tx, users.get(tx, _name(principal)), project.clock.today(), email, deputy, until))

    await project.db.write(save)


@operation(MEMBER)
async def set_language(project: OpenProject, principal: Principal, *, language: Code | None = None) -> None:
    """It holds in all of the person's projects."""
    name = _name(principal)

    def save(tx: Transaction) -> None:
        users.save(tx, structs.replace(users.get(tx, name), language=language))

    for each in roles.projects_of(project.device, name):
        await project.device.projects[each].db.write(save)


@operation(MEMBER)
async def change_password(
    project: OpenProject, principal: Principal, *, password: str = "", new: str = "", again: str = ""
) -> None:
    """This ends all of the person's sessions."""
    if new != again:
        raise Invalid("The two new passwords differ. Type them again.")
    accounts, name = await _confirmed(project, principal, password)
    accounts.set_password(name, await accounts.hashed(name, new))


@operation(MEMBER)
async def add_second_factor(
    project: OpenProject, principal: Principal, *, key: Key, password: str = "", code: str = ""
) -> None:
    """This ends all of the person's sessions."""
    accounts, name = await _confirmed(project, principal, password)
    if accounts.get(name).locked_key:
        raise Invalid("You have a second factor already. Remove that first.")
    accounts.add_second_factor(name, key, code)
    logins.end_all_of(project.device, name, "session")


@operation(MEMBER)
async def remove_second_factor(
    project: OpenProject, principal: Principal, *, password: str = "", code: str = ""
) -> None:
    accounts, name = await _confirmed(project, principal, password, code)
    accounts.remove_second_factor(name)


async def _confirmed(
    project: OpenProject, principal: Principal, password: str, code: str | None = None
) -> tuple[Accounts, str]:
    """Ask for the password again, since a browser may have been left open."""
    accounts, name = project.device.part(Accounts), _name(principal)
    try:
        await accounts.verify(name, password, code, f"session of {name}")
    except Unauthorized:
        if code is None:
            raise Invalid("Your present password is not right.") from None
        raise Invalid("The password or the code is not right. Each code works once, so wait for the next.") from None
    return accounts, name


def _name(principal: Principal) -> str:
    if principal.user is None:
        raise Invalid("You are logged in as the computer's owner, who has no account.")
    return principal.user
