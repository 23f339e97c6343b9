"""A confirmed or corrected invoice teaches its layout, and the checks stay as they are."""

from datetime import date
from decimal import Decimal

import pytest

from kitewell.core.errors import NotFound
from kitewell.features.invoices import decisions, learned
from tests.support.invoice_office import Office
from tests.support.invoices import OTHER_IBAN, odd_invoice, pdf_of
from tests.support.photos import BAKERY, roll

RIGHT = {"seller": "Quay Studio", "number": "K7-100", "issueDate": "2026-03-04", "gross": "80.00"}


@pytest.fixture
def office(project):
    return Office(project)


async def act(office, operation, *arguments, **named):
    result = await office.project.engine.commit("owner", lambda change: operation(change, *arguments, **named))
    await office.rest()
    return result


@pytest.fixture
async def taught(office):
    first = await office.drop(odd_invoice())
    assert first.state == "review" and first.seller is None
    await act(office, decisions.correct, first.invoice_id, values=RIGHT)
    assert (await office.again(first)).state == "checked"
    return first


async def test_after_one_correction_the_next_invoice_passes_and_the_checks_still_hold(office, taught):
    second = await office.drop(odd_invoice("K9-2041", "05/06/2026", "1,250.00"))
    assert (second.state, second.seller, second.number) == ("checked", "Quay Studio", "K9-2041")
    assert (second.issue_date, second.gross, second.open) == (date(2026, 5, 6), Decimal(1250), Decimal(1250))

    changed = await office.drop(odd_invoice("K9-2042", iban=OTHER_IBAN))
    assert changed.state == "review" and "IBAN has changed" in changed.review[0]
    copy = await office.drop(odd_invoice("K9-2041", "05/06/2026", "1,250.00", below="Copy"))
    assert (copy.state, copy.duplicate_of) == ("duplicate", second.invoice_id)
    with_a_voucher = await office.drop(odd_invoice("K9-2043", below="Voucher\t\t-€10.00"))
    assert with_a_voucher.state == "review" and "10.00" in with_a_voucher.review[0]
    another_firm = await office.drop(odd_invoice("K9-2044", street="120 Mill Road", iban=OTHER_IBAN))
    assert (another_firm.state, another_firm.seller, another_firm.learned) == ("review", None, None)


@pytest.mark.parametrize("ended_by", ["forgetting", "rejecting"])
async def test_what_was_learned_is_seen_and_forgotten(office, taught, ended_by):
    (layout,) = learned.find(office.project.db.quick).items
    assert {"The number stands after 'our job'.", "Dates have the month first."} < set(map(str, layout.learned))
    if ended_by == "forgetting":
        await act(office, learned.forget, "quay studio")
    else:
        await act(office, decisions.reject, taught.invoice_id)
    with pytest.raises(NotFound):
        await act(office, learned.forget, layout.layout_id)
    assert (await office.drop(odd_invoice("K9-2041"))).seller is None


async def test_a_confirmation_settles_the_same_doubts_and_no_others(office):
    def bill(number, day, extra=""):
        return pdf_of(
            f"Northlight Inc.\n4 King St, Toronto ON M5V 2T6\nTel. 416 555 0100\n\nInvoice #{number}\nDate: {day}\n"
            f"Total\t\t$50.00\n{extra}"
        )

    first = await office.drop(bill(1, "03/04/2026"))
    assert {doubt.field for doubt in first.doubts} == {"amounts", "currency", "issueDate"}
    await act(office, decisions.confirm, first.invoice_id)
    second = await office.drop(bill(2, "05/06/2026"))
    assert (second.state, second.currency, second.issue_date.month) == ("checked", "CAD", 5)
    assert (await office.drop(bill(3, "05/06/2026", "Amount due\t\t$75.00"))).state == "review"
    assert (await office.drop(bill(4, "05/06/2026", "DRAFT"))).state == "review"


async def test_a_known_supplier_is_told_from_the_other_address_in_a_new_layout(office):
    facts = "\nRechnung {}\nDatum: 05.03.2026\nNetto\t\t100,00 €\nMwSt 19 %\t\t19,00 €\nGesamt\t\t119,00 €"
    await office.drop(pdf_of("Hansa AG · Kai 8 · 28197 Bremen\n" + facts.format("R-1")))
    side_by_side = "Wir GmbH\t\tHansa AG\nMarkt 3\t\tKai 8\n70173 Stuttgart\t\t28197 Bremen\n"
    second = await office.drop(pdf_of(side_by_side + facts.format("R-2")))
    assert (second.seller, second.state) == ("Hansa AG", "checked")


async def test_a_second_copy_of_a_receipt_with_no_number_is_held_and_can_be_confirmed(office):
    first = await office.drop(roll(BAKERY))
    assert (first.state, first.is_receipt, first.open) == ("checked", True, 0)
    second = await office.drop(roll(BAKERY + "\nKopie"))
    assert "may be a duplicate" in second.review[0]
    assert (await act(office, decisions.confirm, second.invoice_id)).state == "confirmed"
    corrected = await act(office, decisions.correct, second.invoice_id, values={"gross": "12.00"})
    assert (corrected.prepaid, corrected.open) == (12, 0)
