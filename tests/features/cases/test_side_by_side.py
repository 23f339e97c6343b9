"""What changes between a robot's reads and its commit is neither doubled nor lost."""

import asyncio
from functools import partial

import pytest

from kitewell.core import principals
from kitewell.core.calling import Caller, call
from kitewell.core.principals import DEVICE_OWNER
from kitewell.core.records import RunState
from kitewell.core.robots.calls import RobotCall
from kitewell.core.robots.host import RobotHost
from kitewell.features.approvals import operations as approvals
from kitewell.features.cases import store as cases
from kitewell.features.contacts import store as contacts
from kitewell.features.contacts.leads import list_leads
from kitewell.features.integrations import adapters
from kitewell.features.invoices import decisions
from kitewell.features.invoices import store as stored
from kitewell.features.payments import store as payments
from kitewell.features.runs import operations as runs
from kitewell.features.tasks import operations as tasks
from kitewell.sdk.invoices import invoice_id
from kitewell.testing import Workbench
from tests.support.banking import camt, entry
from tests.support.einvoices import ubl
from tests.support.mail import message
from tests.support.office import Crm, radicale
from tests.support.processes import write
from tests.support.robots import in_project

__all__ = ["radicale"]

EVA = {"name": "Eva Roth", "email": "eva@roth.example"}


@pytest.fixture
def meanwhile(monkeypatch):
    """`meanwhile(bench, robot, operation)` calls the operation once, when that robot has read and not yet committed."""
    waiting, run = {}, RobotHost.run

    async def interrupted(host, robot, inputs, attempt):
        outcome = await run(host, robot, inputs, attempt)
        if operation := waiting.pop(robot.manifest.id, None):
            await operation()
        return outcome

    monkeypatch.setattr(RobotHost, "run", interrupted)
    yield lambda bench, robot, operation: waiting.update({robot: partial(operation, bench._project)})
    assert not waiting


def owner(operation, **arguments):
    return lambda project: call(Caller(principals.owner(), project=project), operation, arguments)


def rival(robot, **inputs):
    return owner(runs.start_run, id=robot, inputs=inputs, wait=20)


def leads(bench):
    return bench.call(list_leads, state="all").items[::-1]


def open_tasks(bench):
    return [task for task in bench.tasks() if task.state == "open"]


def test_two_steps_of_one_run_each_make_their_own_contact_lead_and_case():
    steps = """
        steps:
          - {robot: crm-lead, inputs: {name: Eva Roth, email: eva@roth.example}}
          - {robot: crm-lead, inputs: {name: Bo Berg, email: bo@berg.example}}
          - {robot: case-file, inputs: {title: Roof}}
          - {robot: case-file, inputs: {title: Cellar}}
    """
    with Workbench() as bench:
        write(bench.folder / "workflows/both.yaml", steps)
        in_project(bench, lambda project: project.refresh())
        assert bench.run("both").ok
        book = bench.call(contacts.find).items[::-1]
        assert [contact.name for contact in book] == ["Eva Roth", "Bo Berg"]
        assert [lead.contact_id for lead in leads(bench)] == [contact.contact_id for contact in book]
        assert [case.title for case in bench.call(cases.list_cases).items] == ["Cellar", "Roof"]


def test_an_enquiry_gets_a_task_though_the_last_one_is_completed_meanwhile(meanwhile):
    with Workbench() as bench:
        bench.run("crm-lead", **EVA, message="A roof?")
        meanwhile(bench, "crm-lead", owner(tasks.complete_task, task_id=leads(bench)[0].task_id))
        assert bench.run("crm-lead", **EVA, message="And a cellar?").ok
        assert ["And a cellar?" in task.description for task in open_tasks(bench)] == [True]


def test_two_answers_open_a_lead_again_with_one_task(meanwhile):
    with Workbench() as bench:
        first = bench.ingest(message("A roof?", Message_ID="<1@x.de>"), "1.eml")
        second, third = (bench.ingest(message(f"Re: {n}", In_Reply_To="<1@x.de>"), f"{n}.eml") for n in (2, 3))
        bench.run("crm-lead", mailId=first)
        bench.call(tasks.complete_task, task_id=leads(bench)[0].task_id)
        meanwhile(bench, "crm-lead", rival("crm-lead", mailId=third))
        assert bench.run("crm-lead", mailId=second).ok
        [lead] = leads(bench)
        assert len(lead.enquiries) == 3 and [task.task_id for task in open_tasks(bench)] == [lead.task_id]


def test_a_contact_gets_one_case_and_nothing_is_filed_once_that_is_closed(meanwhile):
    with Workbench() as bench:
        bench.run("crm-lead", **EVA)
        contact = leads(bench)[0].contact_id
        meanwhile(bench, "case-file", rival("case-file", contactId=contact))
        assert bench.run("case-file", contactId=contact).ok
        [case] = bench.call(cases.list_cases).items

        note = bench.ingest(b"Slate", "note.txt")
        meanwhile(bench, "case-file", owner(cases.set_case_state, case=case.case_id, state="closed"))
        assert "is closed" in bench.run("case-file", caseId=case.case_id, documentId=note).summary
        assert bench.call(cases.list_cases, state="all", holding=note).items == []


def test_what_arrives_while_a_case_is_being_opened_is_filed_in_it(meanwhile):
    async def task_arrives(project):
        await tasks.create_task(project, "owner", title="Call about P-2026-014")
        while not (await runs.list_runs(project, id="case-file", state=RunState.DECLINED)).items:
            await asyncio.sleep(0.005)

    with Workbench(settings={"robots": {"case-file": {}}}) as bench:
        meanwhile(bench, "case-file", task_arrives)
        assert bench.run("case-file", reference="P-2026-014", title="Roof").ok
        assert [entry.kind for entry in bench.call(cases.get_timeline, case="P-2026-014")] == ["task"]


def test_two_syncs_make_one_plan(meanwhile):
    robot = {"adapters": ["crm"], "config": {"adapter": "crm", "path": "people", "key": "email", "guardListing": False}}
    with (
        Crm() as crm,
        Workbench(settings={"adapters": {"crm": {"url": crm.url}}, "robots": {"data-sync": robot}}) as bench,
    ):
        meanwhile(bench, "data-sync", rival("data-sync", records=[EVA]))
        assert "still waits" in bench.run("data-sync", records=[EVA]).summary
        assert sorted(run.state for run in bench.runs("data-sync")) == ["declined", "waiting"]


def test_an_event_that_another_run_has_just_written_is_not_put_to_a_person(radicale, monkeypatch):
    async def beside_another(call, session, name, request):
        await keep(RobotCall(call.project, call.robot_id, "other", call.grants, True), session, name, request)
        return False  # as when the server refuses the second of two PUTs

    keep = adapters.keep
    monkeypatch.setattr(adapters, "keep", beside_another)
    settings = {
        "adapters": {"dav": radicale.adapter(unattended=["calendar-sync"])},
        "robots": {"calendar-sync": {"adapters": ["dav"], "config": {"adapter": "dav"}}},
    }
    with Workbench(settings=settings, secrets={"dav": radicale.PASSWORD}) as bench:
        bench.call(tasks.create_task, title="VAT", due_date="9d")
        assert bench.run("calendar-sync").state == "succeeded" and len(radicale.events()) == 1


def states(bench):
    return [invoice.state for invoice in bench.read(stored.find, where={}).items[::-1]]


def test_of_two_invoices_with_one_number_only_one_is_cleared(meanwhile):
    async def the_first_gets_the_same_number(project):
        await project.engine.commit("owner", lambda change: decisions.correct(change, first, values={"number": "R-2"}))
        while stored.get(project.db.quick, invoice_id=first).state == "new":
            await asyncio.sleep(0.005)

    with Workbench() as bench:
        first = invoice_id(bench.ingest(ubl(number="R-1"), "1.xml"))
        meanwhile(bench, "invoice-check", the_first_gets_the_same_number)
        bench.ingest(ubl(number="R-2"), "2.xml")
        assert states(bench) == ["checked", "duplicate"]


def test_a_payment_is_only_proposed_for_an_invoice_that_went_to_review_meanwhile(meanwhile):
    def to_review(change):
        decisions.judge(change, invoice_id=invoice, version=None, state="review", review=["Its IBAN is in doubt."])

    with Workbench() as bench:
        invoice = invoice_id(bench.ingest(ubl(number="RE-2026-0042"), "1.xml"))
        meanwhile(bench, "payment-match", lambda project: project.engine.commit("owner", to_review))
        bench.ingest(camt([entry("-1428.00", "RE-2026-0042")]), "march.xml")
        assert [payment.state for payment in bench.read(payments.find, where={}).items] == ["proposed"]


def test_a_list_with_namesakes_adds_nobody_the_second_time():
    with Workbench() as bench:
        book = bench.ingest(b"Name,Phone\nEva Roth,\nEva Roth,040 111111\nEva Roth,089 222222\n", "book.csv")
        for _ in range(2):
            assert bench.run("crm-contact", documentId=book).ok
            assert len(bench.call(contacts.find).items) == 2


def test_a_robot_that_read_before_an_erasure_does_not_write_the_person_back(meanwhile):
    async def erased(project):
        await approvals.approve(project, DEVICE_OWNER, id=plan.approval_id)
        while (await runs.get_run(project, run_id=plan.run_id)).state != "succeeded":
            await asyncio.sleep(0.005)

    with Workbench() as bench:
        bench.ingest(message("Hello", From="Eva Roth <eva@roth.example>"), "1.eml")
        plan = bench.run("gdpr-guard", **EVA, erase=True)
        meanwhile(bench, "crm-contact", erased)
        assert "no new mail" in bench.run("crm-contact").summary
        assert bench.call(contacts.find).items == []
