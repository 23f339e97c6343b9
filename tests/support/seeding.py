"""Makes a large office out of a small one, by multiplying its rows in the database."""

import random
import time

SUPPLIERS = 2000
WORDS = "Rechnung Lieferung Wartung Kühlanlage Hersteller Betrag zahlbar morgen innerhalb Tagen ohne Abzug für und die"
DOCUMENT, INVOICE, MAIL, TASK, CONTACT, CASE, PAYMENT, OTHER, RUN, WAITING = range(10)


def id_of(kind, n="n"):
    """SQL for the id of a kind's n-th copy."""
    return f"printf('{kind:08x}-0000-7000-8000-%012x', {n})"


def copy(db, table, times, /, **values):
    """Copy a table's first row, if it has one. `values` are SQL, in which `n` counts the copies from 1."""
    columns = {name: f'first."{name}"' for _, name, *_ in db.execute(f"PRAGMA table_info({table})") if name != "seq"}
    db.execute(
        f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {times})"
        f" INSERT INTO {table} ({', '.join(columns | values)}) SELECT {', '.join((columns | values).values())}"
        f" FROM (SELECT * FROM {table} LIMIT 1) first CROSS JOIN numbers"
    )


def _last(db, table):
    return db.execute(f"SELECT coalesce(max(seq), 0) FROM {table}").fetchone()[0]


def _day(offset=0):
    """Due days from two years ago to two months ahead."""
    return f"date('now', (n * 7919 % 761 - 700 + {offset}) || ' days')"


def add_documents(db, count):
    """Invoices of 700 days with their documents, texts and history, and a tenth as many mails and tasks.

    None is paid, which is the worst case for deadlines and the cash flow.
    """
    chance, words = random.Random(1), WORDS.split()
    texts = [" ".join(chance.choices(words, k=200)) for _ in range(1000)]
    db.create_function("prose", 1, lambda n: texts[n % len(texts)])
    at, supplier = f"{time.time()} - 700 * 86400.0 * (1 - 1.0 * n / {count})", f"(n % {SUPPLIERS})"
    name, before = "'scan-' || n || '.pdf'", _last(db, "documents")
    text = f"printf('Supplier %d R-%d P-2026-%03d ', {supplier}, n, n % 1000) || prose(n)"
    vat_id = f"printf('DE%09d', {supplier})"
    discounts = f"json_array(json_object('percent', '2', 'days', 10, 'until', {_day(-20)}))"
    reading = (
        f"json_set(reading, '$.number', 'R-' || n, '$.seller', 'Supplier ' || {supplier}, '$.sellerVatId', {vat_id},"
        f" '$.issueDate', {_day(-30)}, '$.dueDate', {_day()}, '$.cashDiscounts', json(iif(n % 3, '[]', {discounts})))"
    )
    copy(db, "documents", count, id=id_of(DOCUMENT), file_name=name, created_at=at)
    copy(db, "document_texts", count, seq=f"{before} + n", file_name=name, type="'invoice'", text=text, layout="NULL")
    keys = {"number_key": "'R' || n", "seller_key": f"'SUPPLIER' || {supplier}", "vat_id": vat_id}
    dates = {"created_at": at, "issue_date": _day(-30), "due_date": _day()}
    copy(db, "invoices", count, id=id_of(INVOICE), document_id=id_of(DOCUMENT), reading=reading, **keys, **dates)
    for kind, ref, action, details in (
        ("document", DOCUMENT, "arrived", f"json_object('channel', 'scans', 'fileName', {name})"),
        ("document", DOCUMENT, "detected", "json_object('type', 'invoice')"),
        ("invoice", INVOICE, "read", f"json_object('documentId', {id_of(DOCUMENT)})"),
        ("invoice", INVOICE, "checked", "'{}'"),
    ):
        copy(db, "history", count, ref=id_of(ref), kind=f"'{kind}'", at=at, action=f"'{action}'", details=details)
    copy(db, "mails", count // 10, id=id_of(MAIL), thread_id=id_of(MAIL), received_at=at, text=text)
    db.execute(
        "INSERT INTO tasks (id, title, description, kind, links, due_date, created_at)"
        f" SELECT {id_of(TASK, 'seq')}, 'Check ' || number_key, '', 'task', '[]', due_date, created_at FROM invoices"
        " WHERE seq % 10 = 0"
    )
    _created(db, "task", TASK)


def _created(db, kind, copies):
    db.execute(
        f"INSERT INTO history SELECT NULL, id, '{kind}', created_at, 'owner', NULL, 'created', '{{}}' FROM {kind}s"
        f" WHERE id LIKE '{copies:08x}-0000-%'"
    )


def add_records(db, count):
    """As many payments and deliveries, and a tenth as many contacts, leads, cases and decided approvals."""
    bookings, few = _last(db, "bookings"), count // 10
    copy(db, "bookings", count, date=_day())
    payment = {"date": _day(), "cents": "-n", "reference_key": "'X' || n", "state": "'open'"}
    copy(db, "payments", count, id=id_of(PAYMENT), booking=f"{bookings} + n", **payment)
    details = "json_set(details, '$.name', 'Person ' || n, '$.emails', json_array('person' || n || '@example.com'))"
    copy(db, "contacts", few, id=id_of(CONTACT), details=details)
    copy(db, "leads", few, id=id_of(OTHER), contact_id=id_of(CONTACT), task_id=id_of(TASK, "n * 10"))
    copy(db, "enquiries", few, id=id_of(OTHER), lead_id=id_of(OTHER))
    copy(db, "cases", few, id=id_of(CASE), reference="'C-' || n", reference_key="'C' || n")
    copy(db, "case_items", few, case_id=id_of(CASE), ref=id_of(DOCUMENT))
    _created(db, "contact", CONTACT)
    _created(db, "case", CASE)
    copy(db, "approvals", few, id=id_of(OTHER), run_id=id_of(RUN), state="'approved'")
    copy(db, "outbox", count, id=id_of(OTHER), state="'delivered'", next_at="NULL", finished_at=str(time.time()))


def add_runs(db, count):
    """Runs of 29 days, each with its event and a step. One in 50 failed, and `backup` ran only at the start."""
    at = f"{time.time()} - 29 * 86400.0 * (1 - 1.0 * n / {count})"
    target = "iif(n < 10, 'backup', iif(n % 7, 'shop-orders', 'stock-report'))"
    ended = {"state": "iif(n % 50, 'succeeded', 'failed')", "started_at": at, "finished_at": f"{at} + 0.2"}
    ended["unresolved"] = "iif(n % 50, NULL, 1)"
    before = _last(db, "agent_runs")
    _runs(db, count, RUN, at, target=target, summary="'Done'", held="NULL", **ended)
    db.execute(
        "INSERT INTO run_steps (run, position, item, id, state, attempts, exit_code, started_at, finished_at, summary,"
        " produced, output) SELECT seq, 0, '', 'record', state, 1, 0, started_at, finished_at, 'Done', '[]', 'ok'"
        " FROM agent_runs WHERE seq > ?",
        (before,),
    )


def add_backlog(db, count, workflows):
    """Runs that are held because their workflows are missing, and deliveries that wait for their next attempt."""
    copy(db, "outbox", count, id=id_of(WAITING), state="'pending'", next_at=str(time.time() + 86400))
    unbegun = dict.fromkeys(("started_at", "finished_at", "definition"), "NULL")
    target = f"('gone-' || (n % {workflows}))"
    _runs(db, count, WAITING, str(time.time()), target=target, state="'queued'", held="'missing'", **unbegun)


def _runs(db, count, kind, at, **values):
    payload = f"json_object('documentId', {id_of(DOCUMENT)}, 'fileName', 'scan-' || n || '.pdf', 'hash', hex(n * n))"
    copy(db, "events", count, id=id_of(kind), at=at, payload=payload, body="NULL")
    webhook = {"kind": "workflow", "origin": "webhook", "trigger": "webhook", "queue": "default"}
    webhook |= {"inputs": "{}", "produced": "[]"}
    values |= {name: f"'{text}'" for name, text in webhook.items()}
    copy(db, "agent_runs", count, id=id_of(kind), event_id=id_of(kind), created_at=at, urgent="0", **values)
