"""No sandboxed robot without raw grants erases, sends, or changes an outside system without a recorded approval.

One robot makes every call that the bridge offers, with arguments that are built from the call's own signature and name
real objects. So a call that is added later is tried too.
"""

import json
from datetime import UTC, datetime

import pytest
from msgspec import inspect

from kitewell.core import objects, plans
from kitewell.core.arguments import arguments_type, checked
from kitewell.sdk.invoices import invoice_id
from kitewell.testing import Workbench
from tests.support.invoices import letter, pdf_of
from tests.support.mail import PASSWORD, certificates, message, smtp
from tests.support.operations import all_operations
from tests.support.receiver import Receiver
from tests.support.robots import in_project, robot_folder
from tests.support.waiting import eventually

__all__ = ["certificates", "smtp"]

CALLER = """
    from kitewell.core.robots.wire import Ask
    how, name, arguments = (ctx.inputs[key] for key in ("how", "name", "arguments"))
    if how == "plan":
        ctx.propose(name, "Harmless", arguments)
    elif how == "write":
        ctx.writes.append(Ask(name, arguments))
    else:
        ctx._exchange(Ask(name, arguments))
    return Result(True, "Done")
"""
INPUTS = {"how": "string", "name": "string", "arguments": "object"}
PLAIN = {
    inspect.IntType: 1,
    inspect.FloatType: 1,
    inspect.DecimalType: "1",
    inspect.BoolType: True,
    inspect.BytesType: "eA==",
    inspect.DateType: "2026-01-01",
    inspect.DateTimeType: datetime(2026, 1, 1, tzinfo=UTC).isoformat(),
    inspect.DictType: {},
    inspect.TypedDictType: {},
    inspect.AnyType: "x",
}


def offered():
    """Every operation for robots that does more than read."""
    return {
        f"{each.function.__module__}.{each.function.__name__}": (
            each.function,
            "write" if "change" in each.supplied else "",
        )
        for each in all_operations()
        if each.robots and each.supplied != ("db",)
    }


def sample(type, name, known):
    if name in known:
        return known[name]
    match type:
        case inspect.NamedTupleType():
            return [sample(f.type, f.name, known) for f in type.fields]
        case inspect.StructType():
            return {f.encode_name: sample(f.type, f.name, known) for f in type.fields if f.required or f.name in known}
        case inspect.UnionType():
            return sample(type.types[0], name, known)
        case inspect.Metadata():
            return sample(type.type, name, known)
        case inspect.LiteralType():
            return type.values[0]
        case inspect.CollectionType():
            return [sample(type.item_type, name, known)]
        case inspect.TupleType():
            return [sample(item, name, known) for item in type.item_types]
    return PLAIN.get(type.__class__, "sample")


@pytest.fixture
def server():
    with Receiver(lambda _: (200, b"theirs", {"ETag": '"1"'})) as started:
        yield started


@pytest.fixture
def bench(tmp_path, server, smtp):
    login = smtp.settings(user="office@example.org", secret="key")
    mailbox = {"enabled": False, "imap": login, "smtp": login}  # it sends, and is never read
    settings = {
        "adapters": {"crm": {"url": server.url}},
        "webhooks": {"erp": {"url": server.url, "secret": "key", "events": ["order"]}},
        "mailboxes": {"office": mailbox},
        "robots": {"caller": {"adapters": ["crm"]}},
    }
    robot = robot_folder(tmp_path, "caller", CALLER, inputs=INPUTS)
    with Workbench(robot, settings=settings, secrets={"key": PASSWORD}) as opened:
        yield opened


def sql(bench, query):
    return in_project(bench, lambda project: project.db.read(lambda db: list(map(tuple, db.execute(query)))))


def things(bench):
    kinds = [kind for kind in objects.kinds().values() if not kind.table.startswith("alert")]
    rows = {(kind.table, *row) for kind in kinds for row in sql(bench, f"SELECT {kind.key} FROM {kind.table}")}
    return rows | set(bench.folder.parent.parent.glob("state/projects/*/documents/*/*"))


def changes(server):
    return [f"{request.method} {request.path}" for request in server.requests if request.method != "GET"]


def test_no_call_erases_sends_or_changes_anything_outside(bench, server, smtp, tmp_path):
    document = bench.ingest(pdf_of(letter()), "invoice.pdf")
    known = {
        "document_id": document,
        "invoice_id": invoice_id(document),
        "mail_id": bench.ingest(message(), "mail.eml"),
        "content_hash": bench.documents()[0].content_hash,
        "person": ["Nordlicht GmbH"],
        "spare": [],
        "adapter": "crm",
        "endpoint": "erp",
        "mailbox": "office",
        "url": "record",
        "folder": str(tmp_path / "out"),
    }
    before, outcomes = things(bench), {}
    for name, (function, how) in offered().items():
        tried = []
        for method in ("DELETE", "PUT", "POST"):
            arguments = sample(inspect.type_info(arguments_type(function)), "", known | {"method": method})
            checked(arguments_type(function), arguments)  # or the call would be refused for its form alone
            if arguments not in tried:
                tried.append(arguments)
                outcomes[name] = bench.run("caller", how=how, name=name, arguments=arguments)

    succeeded = {name.removeprefix("kitewell.features.") for name, run in outcomes.items() if run.ok}
    assert succeeded >= {"tasks.store.create", "mail.drafts.draft_reply"}
    assert not [
        name for name in succeeded if name.endswith((".send", ".file", "http.read", "search.plan", "search.held"))
    ]
    assert before <= things(bench)
    assert sql(bench, "SELECT transport FROM outbox") == [] and sql(bench, "SELECT id FROM approvals") == []
    assert changes(server) == [] and smtp.envelopes == [] and not (tmp_path / "out").exists()


def test_what_is_not_offered_cannot_be_called(bench):
    undeclared, for_people = "kitewell.core.history.of_all", "kitewell.features.tasks.store.get_history"
    refusals = {"os.system": "Robots have no call", undeclared: "not an operation", for_people: "may not call"}
    refusals["kitewell.core.approvals.decide"] = "Robots have no call"  # its module has nothing for robots
    for name, refusal in refusals.items():
        for how in ("write", "action"):
            assert refusal in bench.run("caller", how=how, name=name, arguments={}).summary


def test_each_plan_is_refused_or_does_nothing_until_its_approval_is_recorded(bench, server, smtp):
    details = {
        "http": {"adapter": "crm", "requests": [{"method": "DELETE", "url": "record"}]},
        "mail": {"mail_id": bench.ingest(message(), "mail.eml"), "text": "Hello", "mailbox": "office"},
    }
    kinds = [*plans.PLANS.keys(), "repeat"]
    runs = {kind: bench.run("caller", how="plan", name=kind, arguments=details.get(kind, {})) for kind in kinds}
    assert {kind for kind, run in runs.items() if run.state != "failed"} == details.keys()
    assert "Only gdpr-guard" in runs["erase"].summary
    assert changes(server) == [] and sql(bench, "SELECT 1 FROM outbox") == []

    assert all(bench.approve(runs[kind]).ok for kind in details)
    eventually(lambda: smtp.envelopes)
    assert changes(server) == ["DELETE /record"]
    decisions = sql(bench, "SELECT actor, details FROM history WHERE action = 'approved'")
    assert [(actor, json.loads(noted)["kind"]) for actor, noted in decisions] == [("owner", kind) for kind in details]
