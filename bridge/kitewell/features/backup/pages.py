"""Automatic backups, the check of the stored data, and the files that are set aside."""

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.fields import Field
from kitewell.core.editing_files import DEVICE_FILE
from kitewell.core.errors import Invalid
from kitewell.core.messages import Message, joined, plural
from kitewell.core.principals import OWNER
from kitewell.features.backup import automatic, mending
from kitewell.features.backup.making import require_long_enough
from kitewell.features.backup.settings import BACKUP, AutomaticBackup
from kitewell.features.documents import set_aside, set_aside_operations
from kitewell.interfaces.console.forms import Form, below, defaults_of
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit

_FIELDS = [
    Field("to", "Folder", "On another disk or a mounted share, such as /mnt/backups", required=True),
    Field("secret", "Passphrase", "Write it down elsewhere. Without it, no one can restore a backup", "secret"),
    Field("at", "Each day at", "If the computer is off or asleep then, as soon as it runs again"),
    Field("keep", "Backups to keep", "Older ones are deleted", "number"),
]


def _form(settings: AutomaticBackup | None) -> Form:
    return Form(_FIELDS, settings or defaults_of(AutomaticBackup))


async def show(visit: Visit) -> web.Response:
    status, file = await visit.call(automatic.backup_status), await visit.call(files.device_file)
    settings = BACKUP.of(file)
    return await visit.page(
        "backups.html",
        file=file,
        form=_form(settings),
        secrets=[settings.secret] if settings and (await visit.call(automatic.passphrase_state)).is_set else [],
        status=status,
        set_aside=await visit.call(set_aside.count),
    )


async def save(visit: Visit) -> web.Response:
    before = BACKUP.within((await visit.call(files.device_file)).valid)
    form, secrets = _form(before), {}
    changes, stored = form.changes(visit.given), await visit.call(automatic.passphrase_state)
    if passphrase := visit["secret"]:
        require_long_enough(passphrase)
        secrets[form.shown(_FIELDS[1])] = passphrase
        if stored.needs_project:
            changes["project",] = visit.project_name
    elif not stored.is_set:
        raise Invalid("Passphrase: Fill this in.")
    with form.naming_fields(r"backup\."):
        await visit.change(DEVICE_FILE, below(("backup",), changes if before else {(): {}, **changes}), secrets)
    return visit.done("Saved.")


async def switch_off(visit: Visit) -> web.Response:
    await visit.change(DEVICE_FILE, {("backup",): None})
    return visit.done("Automatic backups are switched off.")


async def verify(visit: Visit) -> web.Response:
    findings = await visit.call(mending.verify, mend=True)
    results = [(False, joined(f"{found.path}:", found.problem, found.remedy)) for found in findings.damage[:20]]
    read = Message(
        "Read {databases} and {contents}.",
        databases=plural(findings.databases, "{count} database", "{count:,} databases"),
        contents=plural(findings.contents, "{count} stored content", "{count:,} stored contents"),
    )
    outcome = Message(
        "Mended {mended:,}, and {left:,} still need mending.", mended=len(findings.mended), left=len(findings.damage)
    )
    summary = joined(read, outcome if findings.damage or findings.mended else Message("Nothing needs mending."))
    return visit.part("tested.html", results=[(not findings.damage, summary), *results])


PAGES = [
    PageRoute("GET", "backups", show, (OWNER,)),
    PageRoute("POST", "backups", save, (OWNER,)),
    PageRoute("POST", "backups/off", switch_off, (OWNER,)),
    action("backups/run", automatic.run_backup, "Backed up and checked."),
    PageRoute("POST", "backups/verify", verify, (OWNER,)),
    action("backups/take-in", set_aside_operations.take_in, "The files are documents again.", all=True),
]
