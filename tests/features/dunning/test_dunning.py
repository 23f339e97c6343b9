"""Reminders: their levels, amounts and words, their approval, and what stops them."""

import asyncio
import json
from decimal import Decimal

import pytest

from kitewell.core.errors import Conflict
from kitewell.core.field_errors import FieldError
from kitewell.features.contacts import store as contacts
from kitewell.features.dunning import decisions, drafting, overview
from kitewell.features.payments import matches
from tests.support.banking import OWN
from tests.support.books import CUSTOMER, OURS, WE
from tests.support.clocks import DAY, jump
from tests.support.console import Client, ingest, mailbox, press, settle
from tests.support.einvoices import ubl
from tests.support.issuing import COMPANY, draft
from tests.support.mail import PASSWORD
from tests.support.waiting import soon

CHARGES = {"fees": [0, "2,50", 5], "interest": 10.5, "interestFromLevel": 2}
FROM_THE_CUSTOMER = {"name": CUSTOMER, "iban": None}


async def set_up(office, smtp=None, **config):
    """Without `smtp`, the mailbox's server does not answer."""
    settings = {"company": COMPANY, "robots": {"dunning": {"config": config}}}
    box = mailbox(smtp=smtp.settings()) if smtp else mailbox()
    await office.project.db.write(lambda tx: office.project.secrets.set(tx, "mail", PASSWORD, 0))
    await office.configure(json.dumps(settings | {"mailboxes": {"office": box}}))
    await office.do(contacts.save, company=CUSTOMER, emails=["ap@example.org"])


async def bill(office, number, gross="1000.00", due=-7, **changes):
    usual = {"seller": WE, "buyer": CUSTOMER, "iban": OWN, "issue_date": office.day(due - 14)}
    return await office.owe(number, gross, due, **usual | changes)


async def drafts(office):
    await office.do(drafting.draft)
    return await reminders(office)


async def reminders(office, **filters):
    return (await office.do(overview.list_reminders, **filters)).items


async def approve(office, *chosen, **how):
    return await office.do(decisions.approve, reminder_ids=[each.reminder_id for each in chosen], **how)


async def standings(office):
    return {each.number: each.standing for each in (await office.do(overview.list_overdue)).items}


async def test_levels_follow_each_other_with_their_fees_and_interest(payer):
    await set_up(payer, **CHARGES)
    await bill(payer, "AR-1", "1200.00", due=-6)
    await payer.owe("THEIRS", due=-90)
    seen = []
    for days in (0, 1, 13, 1, 14, 100):
        jump(payer.project, days * DAY)
        found = await drafts(payer)
        seen.append([(each.level, str(each.fee), str(each.interest), str(each.total)) for each in found])
        if found:
            await approve(payer, *found, by_post=True)
    # 1,200.00 at 10.5 % is 7.25 for 21 days, and 12.08 for 35.
    first, second, last = (
        (1, "0.00", "0.00", "1200.00"),
        (2, "2.50", "7.25", "1209.75"),
        (3, "5.00", "12.08", "1217.08"),
    )
    assert seen == [[], [first], [], [second], [last], []]
    assert await standings(payer) == {"AR-1": "exhausted"}
    newest = (await reminders(payer, approved=True))[0]
    assert newest.subject == "Letzte Mahnung: AR-1" and "Zu zahlen: 1.217,08 EUR" in newest.text and OWN in newest.text


async def test_a_customer_gets_one_reminder_for_what_is_really_open(payer):
    await set_up(payer, interest=36.5)
    await bill(payer, "AR-1", due=-10)
    await bill(payer, "AR-2", "500.00", due_date=None, issue_date=payer.day(-40))
    await bill(payer, "AR-3", "300.00", due=5)
    await bill(payer, "GS-1", "100.00", type_code="381", refers_to="AR-1")
    await bill(payer, "GS-3", "30.00", type_code="381", refers_to="AR-3")
    await bill(payer, "AR-4", "70.00", buyer="Paid Up AG")
    await bill(payer, "GS-4", "80.00", buyer="Paid Up AG", type_code="381")
    (reminder,) = await drafts(payer)
    assert {claim.number: str(claim.open) for claim in reminder.claims} == {
        "AR-1": "1000.00",
        "AR-2": "500.00",
        "GS-1": "-100.00",
    }
    assert (reminder.open, reminder.interest) == (1400, Decimal("14.00"))
    assert await drafts(payer) == [reminder]


@pytest.mark.parametrize(
    ("vat_id", "language", "words"),
    [
        (None, None, "Zu zahlen: 1.000,00 EUR"),
        ("FR40303265045", None, "À payer : 1 000,00 EUR"),
        ("SE123456789701", None, "To pay: 1,000.00 EUR"),
        ("FR40303265045", "nl", "Te betalen: 1.000,00 EUR"),
    ],
)
async def test_it_is_written_in_the_customers_language(payer, vat_id, language, words):
    await set_up(payer)
    await bill(payer, "AR-1", buyer_vat_id=vat_id)
    await payer.do(decisions.set_customer, name="olsen handel", language=language)
    assert words in (await drafts(payer))[0].text


async def test_many_are_approved_at_once_and_each_is_mailed_once(payer, smtp):
    await set_up(payer, smtp)
    for number, customer in enumerate((CUSTOMER, "Berg AG", "No Address KG")):
        await bill(payer, f"AR-{number}", buyer=customer)
    await payer.do(decisions.set_customer, name="Berg AG", email="Berg <berg@example.net>")
    assert "No bank statement is imported" in (await payer.run("dunning")).summary
    assert payer.open_tasks() == ["Payment reminders wait for your approval"] and smtp.mails == []
    found = await reminders(payer)
    both = await asyncio.gather(approve(payer, *found), approve(payer, *found))
    assert sum(len(each.approved) for each in both) == 2
    await soon(lambda: len(payer.sql("SELECT 1 FROM mail_receipts")) == 2)
    assert sorted(mail["To"] for mail in smtp.mails) == ["ap@example.org", "berg@example.net"]
    assert [each.state for each in await reminders(payer, approved=True)] == ["sent", "sent"]
    await approve(payer, *await drafts(payer), by_post=True)
    assert payer.open_tasks() == [] and await drafts(payer) == []


@pytest.mark.parametrize("approved", [False, True], ids=["draft", "in the outbox"])
@pytest.mark.parametrize("event", ["paid", "part paid", "credited", "invoice held", "customer held"])
async def test_a_payment_a_credit_note_or_a_hold_stops_a_reminder(payer, event, approved):
    await set_up(payer)
    invoice = await bill(payer, "AR-2026-1")
    (reminder,) = await drafts(payer)
    if approved:
        await approve(payer, reminder)
        assert len(payer.sql("SELECT 1 FROM outbox")) == 1
    match event:
        case "credited":
            await bill(payer, "GS-1", "1000.00", type_code="381", refers_to="AR-2026-1")
        case "invoice held":
            await payer.do(decisions.hold_invoice, invoice_id=invoice)
        case "customer held":
            await payer.do(decisions.set_customer, name=CUSTOMER, on_hold=True)
        case _:
            await payer.pay("1000.00" if event == "paid" else "400.00", "AR-2026-1", **FROM_THE_CUSTOMER)
    assert (await approve(payer, reminder)).approved == [] and await drafts(payer) == []
    assert payer.sql("SELECT 1 FROM outbox") == []
    assert [each.state for each in await reminders(payer, approved=True)] == (["stopped"] if approved else [])


async def test_it_says_when_it_cannot_be_sure_who_has_paid(payer):
    await set_up(payer)
    await bill(payer, "AR-1")
    await payer.pay("123.00", "Danke", **FROM_THE_CUSTOMER)
    assert (await payer.do(overview.status)).warning is None
    assert "has paid 123.00" in str((await drafts(payer))[0].problem)
    jump(payer.project, 4 * DAY)
    assert "last bank statement ends on" in str((await payer.do(overview.status)).warning)


async def test_wrong_input_is_refused_at_its_field(payer):
    await bill(payer, "AR-1")
    for given, field in (({"name": "Nobody"}, "name"), ({"name": CUSTOMER, "email": "a@b.c, d@e.f"}, "email")):
        with pytest.raises(FieldError) as error:
            await payer.do(decisions.set_customer, **given)
        assert list(error.value.problems) == [field]
    with pytest.raises(Conflict, match="No mailbox can send"):
        await approve(payer, *await drafts(payer))


def test_the_commands_and_the_console_remind_and_hold(bridge):
    bridge.write("project.yaml", json.dumps({"company": COMPANY, "mailboxes": {"office": mailbox()}}))
    ingest(bridge.start(), "out.xml", ubl(number="AR-1", **OURS | {"buyer": "Berg AG"}))
    issued = bridge.api("POST", "/issued-invoices", {"invoice": draft(issue_date="2026-03-05", language="en")})
    assert issued.status < 300, issued.body
    settle(bridge)
    assert "A reminder is due" in bridge.cli("dunning").stdout
    found = {each["customer"]: each for each in bridge.json("dunning", "draft")["reminders"]}
    assert (
        "To: ap@example.org\nSubject: Payment reminder"
        in bridge.cli("dunning", "show", found[CUSTOMER]["reminderId"]).stdout
    )
    assert "Skipped Berg AG: No mail address" in bridge.cli("dunning", "approve", "--all").stdout
    bridge.cli("dunning", "hold", "--customer", "berg")

    client = Client(bridge)
    press(client, "dunning", "customers")
    (id,) = (each["reminderId"] for each in bridge.get("/dunning/reminders"))
    press(client, f"dunning/{id}", "customers", 400, email="berg")
    press(client, f"dunning/{id}", "approve", 409)
    press(client, f"dunning/{id}", "customers", email="berg@example.net", language="de")
    (id,) = (each["reminderId"] for each in bridge.get("/dunning/reminders"))
    assert "1 reminder is approved" in press(client, "dunning", "approve", **{f"reminder.{id}": "on"}).json["notice"]
    assert [each["state"] for each in bridge.json("dunning", "sent")] == ["queued", "queued"]


async def test_what_was_paid_on_a_cancelled_invoice_is_taken_off_the_one_that_replaces_it(payer):
    await set_up(payer, interest=10)
    wrong = await bill(payer, "AR-2026-1", "1000.00", due=-30)
    paid = await payer.pay("400.00", "AR-2026-1", **FROM_THE_CUSTOMER)
    await payer.do(matches.confirm_match, match_id=paid.match.match_id)
    await bill(payer, "GS-1", "1000.00", type_code="381", refers_to="AR-2026-1")
    assert payer.read(wrong).open == 600
    assert await standings(payer) == {"AR-2026-1": "credited"} and await drafts(payer) == []

    await bill(payer, "AR-2026-2", "900.00", due=-73)
    (reminder,) = await drafts(payer)
    assert (reminder.open, reminder.interest) == (Decimal("500.00"), Decimal("10.00"))
    assert [(claim.number, claim.open) for claim in reminder.claims] == [
        ("AR-2026-2", 900),
        ("AR-2026-1", 600),
        ("GS-1", -1000),
    ]
    assert reminder.subject.endswith(": AR-2026-2") and "Rechnung AR-2026-1 " in reminder.text
    assert len((await approve(payer, reminder)).approved) == 1
