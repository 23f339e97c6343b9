"""Makes a CalDAV calendar show the project's deadlines."""

from kitewell.core.messages import Message, joined, plural
from kitewell.core.robots.options import options
from kitewell.features.deadlines import store
from kitewell.features.deadlines.robots.calendar_sync.caldav import Stored, stored_events
from kitewell.features.deadlines.robots.calendar_sync.config import Config
from kitewell.features.integrations.records import Request
from kitewell.formats import calendar
from kitewell.formats.calendar import Agenda
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.adapters import Http
from kitewell.sdk.documents import Documents

_NO_DEADLINES = Message("There are no deadlines.")


def run(ctx: Context) -> Result:
    adapter, agenda = options(Config, ctx.config).adapter, ctx.call(store.get_agenda)
    if adapter is None:
        return _as_document(ctx, agenda)
    server = Http(ctx, adapter)
    standing, stored = server.standing(), stored_events(server, agenda.prefix)
    if not (agenda.deadlines or stored):
        return Result(False, _NO_DEADLINES)
    written, puts = 0, _puts(agenda, stored)
    if standing.unattended and puts:
        written = sum(server.keep(put.url, put.body or "", calendar.MEDIA_TYPE) for put in puts)
        # What was refused was edited by a person, or has just been written by a run beside this one.
        puts = _puts(agenda, stored_events(server, agenda.prefix)) if written < len(puts) else []
    due = set(map(agenda.uid, agenda.deadlines))
    settled = [event for uid, event in stored.items() if uid not in due and agenda.first <= event.day <= agenda.last]
    deletes = [Request("DELETE", event.href, headers={"If-Match": event.etag}) for event in settled]

    planned = len(puts) + len(deletes)
    wrote = plural(written, "Wrote {count} event.", "Wrote {count:,} events.")
    sentences = [wrote if written or planned else Message("The calendar is up to date.")]
    if planned and (waiting := standing.waiting_run):
        sentences.append(Message("Further changes wait until run {run} is approved or rejected.", run=waiting))
    elif planned:
        server.propose(str(_plan_title(adapter, puts, settled, standing.unattended)), [*puts, *deletes], since=standing)
        sentences.append(plural(planned, "Planned {count} change.", "Planned {count:,} changes."))
    if agenda.cut:
        text = "There are so many deadlines that it is complete only from {first} to {last}."
        sentences.append(Message(text, first=agenda.first, last=agenda.last))
    return Result(True, joined(*sentences), data={"written": written, "toWrite": len(puts), "toDelete": len(deletes)})


def _plan_title(adapter: str, puts: list[Request], settled: list[Stored], unattended: bool) -> Message:
    write = plural(len(puts), "write {count} event", "write {count:,} events")
    if unattended and (edited := sum("If-Match" in put.headers for put in puts)):
        write = Message("{write} (undoing what was edited in {count:,})", write=write, count=edited)
    titles = "; ".join(event.title for event in settled[:20])
    delete = Message("delete {count:,} settled: {titles}", count=len(settled), titles=titles)
    if puts and settled:
        return Message("In the calendar {adapter}, {write} and {delete}", adapter=adapter, write=write, delete=delete)
    return Message("In the calendar {adapter}, {change}", adapter=adapter, change=write if puts else delete)


def _puts(agenda: Agenda, stored: dict[str, Stored]) -> list[Request]:
    """A PUT for each deadline that the calendar lacks, or has in an older version."""
    puts = []
    for deadline in agenda.deadlines:
        there = stored.get(uid := agenda.uid(deadline))
        if there is None or there.version != deadline.version:
            url, condition = (there.href, {"If-Match": there.etag}) if there else (f"{uid}.ics", {"If-None-Match": "*"})
            headers = {"Content-Type": calendar.MEDIA_TYPE, **condition}
            puts.append(Request("PUT", url, calendar.single(agenda, deadline), headers))
    return puts


def _as_document(ctx: Context, agenda: Agenda) -> Result:
    if not agenda.deadlines:
        return Result(False, _NO_DEADLINES)
    name = "deadlines.ics"
    file = Produced("document", Documents(ctx).add(calendar.feed(agenda), name, announce=False), name)
    summary = plural(
        len(agenda.deadlines),
        "{count} deadline from {first} to {last}",
        "{count:,} deadlines from {first} to {last}",
        first=agenda.first,
        last=agenda.last,
    )
    return Result(True, summary, [file], {"documentId": file.ref})
