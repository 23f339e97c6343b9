"""A request to each REST route of a furnished and seeded bridge, with the filters that have most to pass over."""

import re
from datetime import date, timedelta

from kitewell.interfaces.api.endpoints import all_endpoints
from tests.support.issuing import draft

LEFT_OUT = re.compile(
    r"/(autostart|gateway|ssh/hosts:|scanners|mailboxes/|bridge:stop|alerts:test|projects(:clone|/.*/(pull|changes)))"
)
"""They wait for a device, the desktop or another host, or end the bridge, and none depends on the amount of data."""
WHOLE = re.compile(r"export($|\?)|/backup$")
"""They give out all the data."""

_OLD, _NONE = date.today() - timedelta(25), "00000000-0000-7000-8000-ffffffffffff"
_QUERIES = {
    "/approvals": ["", "state=approved", "state=rejected"],
    "/batches:inputs": ["id=backup"],
    "/cases": ["", "state=closed", f"holding={_NONE}"],
    "/contacts": ["", "search=nobody"],
    "/contacts:export": ["format=csv", "format=vcard"],
    "/documents": ["", "fileName=scan-1.pdf", f"parentId={_NONE}"],
    "/documents:search": ["q=Wartung", "q=P-2026-014", "q=Wartung&type=contract", "q=Lief"],
    "/invoices": [
        *("", "state=rejected", "paid=true", "seller=nobody", "number=R-1", "iban=DE02120300000000202051"),
        *("until=2001-01-01", "since=2001-01-01", "dueBy=2001-01-01", f"dueBy={date.today()}&paid=false"),
    ],
    "/leads": ["", "state=done"],
    "/mails": ["", "state=skipped", "address=nobody@example.com", "mailbox=office"],
    "/payments": ["", "state=matched", f"invoiceId={_NONE}", f"documentId={_NONE}"],
    "/runs": ["", "kind=robot", "state=failed", "id=backup", "id=backup&state=failed", f"from={_OLD}&to={_OLD}"],
    "/runs:export": ["", "state=failed"],
    "/tasks": ["", "state=done", "kind=other", "assignee=nobody", "dueBy=2001-01-01", f"link={_NONE}"],
    "/workflows/{id}/hook/requests": ["", "outcome=refused"],
    "/webhook-events": ["", "state=dead", "endpoint=other"],
}
_NEWEST = {
    "approval": "id FROM approvals WHERE state = 'waiting' AND kind != 'erase'",
    "batch": "id FROM batches",
    "case": "id FROM cases",
    "contact": "id FROM contacts",
    "debit": "id FROM payments WHERE cents = -95000 AND state = 'open'",
    "delivery": "id FROM outbox",
    "document": "id FROM documents WHERE file_name = 'scan-0117.pdf'",
    "export": "id FROM datev_exports",
    "file": "json_extract(contents, '$.files[0].fileName') FROM datev_exports",
    "held": "id FROM agent_runs WHERE held IS NOT NULL AND state = 'queued'",
    "hold": "id FROM holds",
    "invoice": "id FROM invoices WHERE id NOT IN (SELECT id FROM issued_invoices)",
    "issued": "id FROM issued_invoices",
    "lead": "id FROM leads",
    "reminder": "id FROM reminders",
    "expense": "id FROM expenses",
    "payment run": "id FROM payment_runs",
    "transfer": "id FROM transfers",
    "mail": "id FROM mails",
    "match": "id FROM matches",
    "package": "id FROM month_packages",
    "payment": "id FROM payments WHERE seq = 2",
    "recurring": "id FROM recurring_invoices",
    "renamed": "workflow FROM hooks WHERE workflow = 'old-name'",
    "request": "id FROM hook_requests",
    "run": "id FROM agent_runs WHERE state = 'failed' AND origin != 'webhook'",
    "task": "id FROM tasks WHERE seq = 1",
    "unpaid": "id FROM invoices WHERE number_key = 'R1'",
}
_KINDS = {
    "/approvals/{id}": "approval",
    "/batches/{batchId}": "batch",
    "/cases/{id}": "case",
    "items/{ref}": "document",
    "/contacts/{id}": "contact",
    "/datev/exports/{id}": "export",
    "files/{name}": "file",
    "/datev/changes/{invoiceId}": "invoice",
    "/statements/{documentId}": "document",
    "/documents/{id}": "document",
    "/history/{id}": "invoice",
    "/invoices/{id}": "invoice",
    "/issued-invoices/{id}": "issued",
    "/recurring-invoices/{id}": "recurring",
    "/leads/{id}": "lead",
    "invoices/{invoiceId}": "invoice",
    "/dunning/reminders/{id}": "reminder",
    "/expenses/{id}": "expense",
    "/payment-runs/{id}": "payment run",
    "transfers/{transferId}": "transfer",
    "/mails/{mailId}": "mail",
    "/matches/{matchId}": "match",
    "/packages/{id}": "package",
    "/payments/{id}": "payment",
    "/holds/{id}": "hold",
    "/runs/{runId}": "run",
    "/tasks/{id}": "task",
    "/webhook-events/{deliveryId}": "delivery",
    "requests/{requestId}": "request",
}
_NAMED = {
    "/schemas/{name}": "workflow",
    "/agents/{id}": "doc-ocr",
    "/folders/{name}": "inbox",
    "/months/{month}": "2026-03",
    "/invoice-layouts/{id}": _NONE,
    "layouts/{layout}": "none",
    "steps/{step}": "fetch",
    "/users/{name}": "eva",
    "pages/{page}": "1",
    "rules/{name}": "Rent",
    "/projects/{name}": "default",
    "/scanners/{name}": "desk",
    "/schedules/{id}": "backup",
    "/secrets/{name}": "spare",
    "/tokens/{name}": "spare",
    "/workflows/{id}": "shop-orders",
}
_OTHER_PROJECTS = {"/projects/{name}/rename": "second", "/projects/{name}": "renamed"}
_SPECIAL = {
    "/payments/{id}/account": "debit",
    "/runs/{runId}/cancel": "held",
    "/payments/{id}/assign": "debit",
    "/workflows/{id}/hook/move": "renamed",
}
"""These need another kind of object than their neighbours do."""
_WRITE_QUERIES = {"/expenses:upload": "paidBy=Ada", "/batches": "id=stock-report", "/projects:import": "name=third"}
_BODIES = {
    "/agents/{id}/run": {"inputs": {"documentId": _NONE}},
    "/autostart": {"enabled": False},
    "/backup": {"passphrase": "a long enough passphrase"},
    "/batches?id=stock-report": {"rows": [{}, {}]},
    "/booking-settings/adviser": {"to": "kanzlei@example.org"},
    "/booking-settings/banks": {"bank": "DE02500105170137075030", "account": 1210},
    "/booking-settings/rules": {"name": "Rent", "account": 4210, "party": "Hafenkontor"},
    "/cases": {"title": "Roof"},
    "/contacts": {"name": "Eva Roth"},
    "/contacts/{id}": {"note": "Calls on Mondays"},
    "/contacts:import": b"Name,Email\nMax Roth,max@example.com\n",
    "/datev/setup": {"client": 55003},
    "/datev/suppliers": {"supplier": "Nordlicht GmbH", "noVat": "exempt"},
    "/documents:ingest": b"A note",
    "/documents:ingest-many": {"files": [{"fileName": "b.txt", "content": "QW5vdGhlcg=="}]},
    "/documents:reprocess": {"channel": "none"},
    "/events": {"name": "shop.opened"},
    "/dunning/customers": {"name": "Olsen Handel GmbH", "language": "en"},
    "/expenses:upload?paidBy=Ada": b"A receipt",
    "/inspect": b"A note",
    "/invoices/{id}/correct": {"values": {"number": "R-0815"}},
    "/issued-invoices": {"invoice": draft(format="xrechnung", repeat="monthly")},
    "/issued-invoices:preview": {"invoice": draft()},
    "/payments/{id}/assign": lambda bridge: {"invoiceIds": [newest(bridge, "unpaid")]},
    "/payment-runs": {"due": "2099-01-01"},
    "/payments/{id}/account": {"account": 4970},
    "/payments/{id}/rule": {"account": 4210},
    "/projects": {"name": "second"},
    "/projects:import?name=third": lambda bridge: bridge.api("GET", "/projects/second/export").body,
    "/projects/{name}/rename": {"to": "renamed"},
    "/retention/holds": {"reason": "An audit", "everything": True},
    "/robots": {"id": "mine"},
    "/runs": {"id": "backup"},
    "/scanners:scan": {"resolution": 50},
    "/schedules:preview": {"schedule": {"daily": "08:00"}},
    "/secrets/{name}": {"value": "never-to-be-shown"},
    "/statements/{documentId}/answer": {"answer": "accept"},
    "/status:keep-awake": {"enabled": False},
    "/tasks": {"title": "Call back"},
    "/tasks/{id}/assign": {"assignee": "eva"},
    "/tokens": {"name": "spare", "scopes": ["tasks:read"]},
    "/workflows/{id}/hook/replay-many": {"failed": True, "dryRun": True},
    "/users": {"name": "eva", "role": "viewer"},
    "/workflows/{id}/hook/move": {"to": "shop-orders"},
}
_FIRST = (
    "/batches",
    "/expenses:upload",
    "/payment-runs",
    "/users",
    "/months/{month}/close",
    "/issued-invoices",
    "/retention/holds",
)
"""What they make, others read."""


def newest(bridge, kind):
    """The id of such an object, or one that nothing has."""
    rows = bridge.sql(f"SELECT {_NEWEST[kind]} {'' if kind in ('request', 'renamed') else 'ORDER BY seq DESC'} LIMIT 1")
    return rows[0][0] if rows else _NONE


def requests(bridge, left_out=LEFT_OUT):
    """Each as its name, method, path and body: the reads before the writes. Ids are looked up when they are due."""

    def value(match):
        if match.string in _SPECIAL:
            return newest(bridge, _SPECIAL[match.string])
        if match.string in _OTHER_PROJECTS:
            return _OTHER_PROJECTS[match.string]
        before = match.string[: match.end()]
        if name := next((name for end, name in _NAMED.items() if before.endswith(end)), None):
            return name
        return newest(bridge, next(kind for end, kind in _KINDS.items() if before.endswith(end)))

    def order(route):
        first = route.method == "POST" and route.path in _FIRST
        last = route.path == "/webhook-events:retry"  # the attempts that follow would count towards the others
        return last, not first, route.method != "GET", route.path.startswith("/projects/"), route.method == "DELETE"

    for route in sorted((route for route in all_endpoints() if not left_out.match(route.path)), key=order):
        reads = route.method == "GET"
        for query in _QUERIES.get(route.path, [""]) if reads else [_WRITE_QUERIES.get(route.path, "")]:
            name = f"{route.path}?{query}".rstrip("?")
            body = None if reads or route.method == "DELETE" else _BODIES.get(name, {})
            body = body(bridge) if callable(body) else body
            yield f"{route.method} {name}", route.method, re.sub(r"\{\w+\}", value, name), body
