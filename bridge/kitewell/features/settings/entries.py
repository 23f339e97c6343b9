"""The pages for a section of named entries, such as folders: listing, adding, changing, testing and removing them.

The feature that owns the section describes it with an `EntryForm`, and adds `FORM.pages()` to its own pages.
"""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.editing import Changes, Keys
from kitewell.core.config.fields import Field
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Message, joined, marked
from kitewell.features.access.secret_uses import own_secret_name
from kitewell.features.access.secrets import list_secrets
from kitewell.features.settings import operations
from kitewell.interfaces.console.forms import Form, below, checked_name, defaults_of
from kitewell.interfaces.console.pages import PageRoute, needs_of
from kitewell.interfaces.console.visit import Visit

SECRET_HINT = marked("Kept as a secret, and never shown again")


@dataclass(frozen=True, kw_only=True)
class EntryForm:
    key: str
    """The section's key in the file."""
    noun: str
    """Also the kind of its entries' channels."""
    title: str
    purpose: str
    settings: type[msgspec.Struct]
    fields: Sequence[Field]
    file: Callable[..., Awaitable[files.File[object]]] = files.project_file
    test: Callable[[Visit], Awaitable[web.Response]] | None = None
    """Answers the button beside an entry."""
    confirm: Callable[[Visit, str, Changes], Awaitable[web.Response | None]] | None = None
    """Given the entry's name and the changes, it can answer with a question. Nothing is saved then."""
    has_deliveries: bool = False
    """Whether work can wait for an entry that is removed."""
    list_template: str = "entries.html"
    form_template: str = "entry.html"

    def pages(self) -> list[PageRoute]:
        path = f"entries/{self.key}"
        pages = [
            PageRoute("GET", path, self._list),
            PageRoute("GET", f"{path}/+", self._edit),
            PageRoute("POST", f"{path}/+", self._save),
            PageRoute("GET", f"{path}/{{name}}", self._edit),
            PageRoute("POST", f"{path}/{{name}}", self._save),
            PageRoute("POST", f"{path}/{{name}}/remove", self._remove),
            *([PageRoute("POST", f"{path}/{{name}}/test", self.test)] if self.test else []),
        ]
        return [page._replace(needs=needs_of(self.file)) for page in pages]

    def form(self, entry: object | None) -> Form:
        return Form(self.fields, entry or defaults_of(self.settings))

    def changes(
        self, name: str, entry: object | None, given: Mapping[str, str]
    ) -> tuple[dict[Keys, object], dict[str, str]]:
        """The keys that the form has changed, and the secrets that it sets. The entry's other keys stay."""
        form, secrets = self.form(entry), dict[str, str]()
        changes = form.changes(given)
        for each in self.fields:
            typed = given.get(each.key, "")
            if each.kind == "secret" and (typed or each.required):
                secret = changes[each.keys] = form.shown(each) or self._default_secret(name)
                if typed:
                    secrets[secret] = typed
        return below((self.key, name), changes if entry else {(): {}, **changes}), secrets

    def _default_secret(self, name: str) -> str:
        return f"{self.noun}-{name}"[:100]

    async def _open(self, visit: Visit) -> tuple[files.File[object], dict[str, object]]:
        file = await visit.call(self.file)
        return file, getattr(file.settings, self.key, {})

    async def _list(self, visit: Visit) -> web.Response:
        file, entries = await self._open(visit)
        channels = await visit.call(operations.channels_of_kind, kind=self.noun)
        return await visit.page(self.list_template, section=self, file=file, entries=entries, channels=channels)

    async def _edit(self, visit: Visit) -> web.Response:
        file, entries = await self._open(visit)
        if visit["name"] and visit["name"] not in entries and not file.problem:
            raise NotFound("There is no {name!r} under {section}.", section=Message(self.title), name=visit["name"])
        form, secrets = self.form(entries.get(visit["name"])), [each.name for each in await visit.call(list_secrets)]
        return await visit.page(self.form_template, section=self, file=file, form=form, secrets=secrets)

    async def _save(self, visit: Visit) -> web.Response:
        file, entries = await self._open(visit)
        name = checked_name(visit["name"] or visit["new_name"])
        if not visit["name"] and name in entries:
            raise Conflict("The name {name!r} is taken. Choose another.", name=name)
        changes, secrets = self.changes(name, entries.get(name), visit.given)
        for typed_for in list(secrets):
            place, default = [file.name, self.key, name], self._default_secret(name)
            own = await visit.call(own_secret_name, current=typed_for, default=default, place=place)
            secrets[own] = secrets.pop(typed_for)
            changes |= {keys: own for keys, value in changes.items() if keys[-1] == "secret" and value == typed_for}
        prefix = f"{self.key}.{name}."
        with self.form(None).naming_fields(re.escape(prefix)):
            if self.confirm and (question := await self.confirm(visit, name, changes)):
                return question
            await visit.change(file.name, changes, secrets)
        notes = await visit.call(operations.event_notes, key_prefix=prefix)
        saved = Message("{name} is saved.", name=name)
        return visit.done(joined(saved, *notes), visit.url("entries", self.key))

    async def _remove(self, visit: Visit) -> web.Response:
        file = await visit.call(self.file)
        await visit.change(file.name, {(self.key, visit["name"]): None})
        waiting = await visit.call(operations.retire_entry, kind=self.noun) if self.has_deliveries else None
        removed = Message("{name} is removed.", name=visit["name"])
        return visit.done(joined(removed, waiting), visit.url("entries", self.key))
