"""Every operation as every role, against the table in the manual."""

import os
import re

import pytest

from kitewell.core import roles, users
from kitewell.core.calling import Caller, call
from kitewell.core.errors import Forbidden, Invalid
from kitewell.core.principals import NOT_FOR_TOKENS, PUBLIC, SETTINGS
from kitewell.core.users import ROLES
from kitewell.interfaces.api.endpoints import all_endpoints, known_scopes
from scripts import permissions


@pytest.fixture(scope="module")
def table():
    """The cell for each operation and role, as the manual shows it."""
    if os.environ.get("UPDATE_SNAPSHOTS"):
        permissions.PAGE.write_text(permissions.page(), "utf-8", newline="\n")
    rows = re.findall(r"^\| (\w+\.[\w.]+) \|[^|]*\|(.*)\|$", permissions.PAGE.read_text("utf-8"), re.M)
    return {name: dict(zip(ROLES, map(str.strip, cells.split("|")), strict=True)) for name, cells in rows}


@pytest.fixture
async def staffed(rest):
    """The default project has a user of each role, and `chief`, who also owns the only other project."""
    await rest("POST", "/projects", {"name": "other"})
    for name, role, project in [*((f"the-{role}", role, "default") for role in ROLES), ("chief", "owner", "other")]:
        assert (await rest("POST", "/users", {"name": name, "role": role}, X_Kitewell_Project=project)).status == 201
    await rest("POST", "/users", {"name": "chief", "role": "owner"})


async def gets_through(project, name, operation):
    """An argument that no operation has is refused after the permission is checked, and before anything is done."""
    caller = Caller(roles.as_user(project, users.get(project.db.quick, name)), project.device, project)
    with pytest.raises((Forbidden, Invalid)) as refusal:
        await call(caller, operation.function, {"no such argument": 1})
    return refusal.type is Invalid


async def test_every_operation_as_every_role_is_as_the_manual_says(table, staffed, project):
    found = {}
    for each in permissions.operations():
        row = {role: "yes" if await gets_through(project, f"the-{role}", each) else "" for role in ROLES}
        assert await gets_through(project, "chief", each)
        found[permissions.name_of(each)] = row | {"owner": row["owner"] or "all"}
    assert found == table, "run scripts/permissions.py"


@pytest.mark.parametrize("role", ROLES)
async def test_a_token_with_every_scope_never_exceeds_its_user(table, staffed, rest, role):
    token = await rest.token(*known_scopes(), user=f"the-{role}")
    for route in all_endpoints():
        needs = route.operation.permissions
        answer = await rest(route.method, re.sub(r"\{\w+\}", "x", route.path) + "?noSuchArgument=1", token=token)
        held = set(needs) & (roles.permissions_of(role) if role != "owner" else set(needs)) - NOT_FOR_TOKENS
        assert answer.status == (400 if held or PUBLIC in needs else 403), (route.method, route.path)
        assert answer.status == 403 or table[permissions.name_of(route.operation)][role] == "yes"


def test_only_owners_and_operators_reach_what_can_run_commands(table):
    writers = ("editing_files.save", "editing_files.change", "workflows.editing", "new_robot", "secrets.set", "users.")
    dangerous = [each for each in permissions.operations() if SETTINGS in each.permissions]
    names = {*map(permissions.name_of, dangerous), *(name for name in table if any(part in name for part in writers))}
    assert len(names) > 20
    assert [name for name in names if any(table[name][role] for role in ("bookkeeper", "approver", "viewer"))] == []


def test_a_viewer_has_no_route_that_changes_anything(table):
    changing = {permissions.name_of(each.operation) for each in all_endpoints() if each.method != "GET"}
    assert {name for name in changing if table[name]["viewer"]} == {"schedules.operations.preview"}
