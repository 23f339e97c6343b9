"""Secrets can be set, listed and deleted, but never read back."""

from datetime import datetime

from kitewell.core.config.values import Name
from kitewell.core.errors import Invalid, NotFound
from kitewell.core.lifecycle import access_changed
from kitewell.core.messages import suggestion
from kitewell.core.operations import Route, operation
from kitewell.core.outbox.alert_urls import NOT_USABLE, is_usable
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, moment


class SecretInfo(Record, frozen=True):
    name: str
    updated_at: datetime


@operation(SETTINGS, Route("GET", "/secrets"))
async def list_secrets(project: OpenProject) -> list[SecretInfo]:
    """The names of the secrets that have a value."""
    return [SecretInfo(name, moment(at)) for name, at in project.secrets.updated().items()]


@operation(SETTINGS, Route("PUT", "/secrets/{name}"))
async def set_secret(project: OpenProject, *, name: Name, value: str) -> None:
    """Set or replace a secret's value."""
    if any(target.secret == name for target in project.settings.alerts or ()) and not await is_usable(value):
        raise Invalid("The secret {name} is an alert's address. {reason}", name=name, reason=NOT_USABLE)
    await project.db.write(lambda tx: project.secrets.set(tx, name, value, project.clock.now()))
    await project.refresh()
    await access_changed(project.device)


@operation(SETTINGS, Route("DELETE", "/secrets/{name}"))
async def delete_secret(project: OpenProject, *, name: str) -> None:
    """Delete a secret's value."""
    secrets = project.secrets
    if not await project.db.write(lambda tx: secrets.delete(tx, name)):
        raise NotFound("There is no secret {name!r}.{hint}", name=name, hint=suggestion(name, secrets.updated()))
    await project.refresh()
    await access_changed(project.device)
