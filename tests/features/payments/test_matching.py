"""Which invoices a payment is matched to, and when that is exact."""

from datetime import UTC, date, datetime
from decimal import Decimal

import msgspec
import pytest

from kitewell.features.payments.evidence import Claim, Transfer
from kitewell.features.payments.robots.payment_match.matching import Matcher
from kitewell.formats.invoice.values import CashDiscount
from kitewell.sdk.invoices import Invoice
from kitewell.sdk.payments import Payment
from tests.support.banking import NORDLICHT, OTHER, OWN, values

TERMS = [CashDiscount(Decimal(2), until=date(2026, 3, 15))]


def claim(number="RE-2026-0042", gross="1428.00", state="checked", payable=None, **changes):
    payable = Decimal(payable or gross)
    invoice = Invoice(
        **msgspec.structs.asdict(values(number, gross, **changes)),
        **dict.fromkeys(("document_id", "duplicate_of", "paid_on", "paid_amount")),
        review=[],
        notes=[],
        corrected=[],
        version=1,
        created_at=datetime.now(UTC),
        invoice_id=number,
        state=state,
        payable=payable,
    )
    return Claim(invoice, payable, payable)


def matched(claims, reference, amount="-1428.00", **changes):
    usual = {"date": date(2026, 3, 9), "counterparty": "NORDLICHT", "iban": NORDLICHT, "currency": "EUR"}
    payment = Payment(
        **{"reversal": False, "account": OWN, "rejected": [], **usual, **changes},
        payment_id="p",
        document_id="d",
        state="open",
        match=None,
        version=1,
        amount=Decimal(amount),
        reference=reference,
    )
    return next(Matcher(claims).match([Transfer(payment)]), None)


@pytest.mark.parametrize(
    "reference",
    ["RE-2026-0042", "re 2026 0042", "Rechnung Nr.RE20260042, Kd 7", "RechnungRE-2026-0042vom 5.3.", "RE-2026-00 42"],
)
def test_number_and_amount_make_an_exact_match_however_the_number_is_typed(reference):
    found = matched([claim("RE-2026-004"), claim(), claim("RE-2026-0043")], reference)
    assert found.exact and [share.invoice_id for share in found.shares] == ["RE-2026-0042"]


@pytest.mark.parametrize(
    ("invoice", "payment", "reason"),
    [
        ({}, {"iban": OTHER}, "not the invoice's"),
        ({}, {"iban": None, "counterparty": "Südwind AG"}, "other party"),
        ({}, {"reference": "RE-2026-0042-2"}, "longer word"),
        ({}, {"reference": "Danke"}, "amount and the IBAN"),
        ({}, {"reference": "Danke", "iban": None}, "amount and the name"),
        ({}, {"date": date(2026, 3, 1)}, "older than"),
        ({}, {"amount": "-3000.00"}, "1572.00 too much, which is owed back"),
        ({}, {"amount": "-1000.00"}, "428.00 short"),
        ({}, {"amount": "-1500.00"}, "72.00 too much"),
        ({}, {"amount": "-1385.16"}, "3 % less"),
        ({"state": "review"}, {}, "waits for review"),
        ({"cash_discounts": TERMS}, {"amount": "-1399.44"}, "2 % (28.56) was taken."),
        ({"cash_discounts": TERMS}, {"amount": "-1399.44", "reference": "Danke"}, "2 % (28.56) was taken."),
        ({"cash_discounts": TERMS}, {"amount": "-1399.44", "date": date(2026, 4, 1)}, "ended on 2026-03-15"),
    ],
)
def test_anything_less_than_exact_is_proposed_with_its_reason(invoice, payment, reason):
    found = matched([claim(**invoice)], **{"reference": "RE-2026-0042", **payment})
    assert not found.exact and reason in str(found.reason)


@pytest.mark.parametrize(
    ("invoice", "payment"),
    [
        ({}, {"reference": "Danke", "iban": OTHER, "counterparty": "Südwind AG"}),
        ({}, {"reference": "RE-2026-0042", "currency": "USD"}),
        ({}, {"reference": "RE-2026-0042", "rejected": ["RE-2026-0042"]}),
        ({"number": "42"}, {"reference": "42", "iban": OTHER, "counterparty": "Südwind AG"}),
        ({"number": "2026"}, {"reference": "Abschlag vom 01.03.2026", "amount": "-5.00"}),
    ],
)
def test_a_coincidence_is_no_match(invoice, payment):
    assert matched([claim(**invoice)], **payment) is None


@pytest.mark.parametrize(
    ("direction", "amount"), [(None, "1428.00"), ("incoming", "1428.00"), ("outgoing", "-1428.00")]
)
def test_money_that_goes_the_wrong_way_is_reported_and_never_proposed(direction, amount):
    invoice = claim(buyer="Nordlicht GmbH")
    invoice.invoice = msgspec.structs.replace(invoice.invoice, direction=direction)
    assert matched([invoice], "RE-2026-0042", amount).why == "wrong way"


def test_the_amount_due_counts_and_not_the_gross_amount():
    assert matched([claim(gross="25.48", payable="25.47")], "RE-2026-0042", "-25.47").exact


def test_one_transfer_pays_several_invoices_less_a_credit_note():
    claims = [claim("RE-1001", "100.00"), claim("RE-1002", "200.00"), claim("GS-1003", "50.00", payable="-50.00")]
    found = matched(claims, "RE-1001, RE-1002 abzgl. GS-1003", "-250.00")
    assert found.exact and sorted(share.amount for share in found.shares) == [-50, 100, 200]


def test_several_invoices_can_each_have_their_discount():
    claims = [claim("RE-1001", "100.00", cash_discounts=TERMS), claim("RE-1002", "200.00", cash_discounts=TERMS)]
    found = matched(claims, "RE-1001 RE-1002", "-294.00")
    assert not found.exact and [(share.amount, share.discount) for share in found.shares] == [(98, 2), (196, 4)]


def test_a_reference_that_several_invoices_share_is_never_exact():
    claims = [claim(number, payment_reference="KD-778899") for number in ("RE-1001", "RE-1002")]
    assert not matched(claims, "KD-778899").exact
    assert matched(claims, "KD-778899 RE-1002").exact


def test_of_equal_invoices_the_nearest_in_time_is_proposed():
    claims = [claim(f"M-{month}", issue_date=date(2026, month, 1)) for month in (1, 3, 4)]
    assert matched(claims, "Miete").shares[0].invoice_id == "M-3"


def test_our_own_invoice_is_paid_by_money_that_comes_in():
    ours = claim(seller="Wir GmbH", buyer="Kunde AG", iban=OWN)
    assert matched([ours], "RE-2026-0042", "1428.00", counterparty="Kunde AG").exact
    assert matched([claim(iban=OWN)], "RE-2026-0042").exact, "a supplier's direct debit from our account"


@pytest.mark.parametrize(
    ("reference", "amount", "shares"),
    [
        ("RE-2026-0201", "-1154.30", {"RE-2026-0201": "1190.00", "GS-2026-0009": "-35.70"}),
        ("RE-2026-0201/0202", "-1547.00", {"RE-2026-0201": "1190.00", "RE-2026-0202": "357.00"}),
        ("RE-2026-0201 RE-2026-0202 2% Skonto", "-1516.06", {"RE-2026-0201": "1166.20", "RE-2026-0202": "349.86"}),
    ],
)
def test_a_payment_for_several_open_items_is_proposed_for_all_of_them(reference, amount, shares):
    found = matched(open_items(), reference, amount)
    assert not found.exact and {share.invoice_id: str(share.amount) for share in found.shares} == shares


def open_items():
    return [claim("RE-2026-0201", "1190.00"), claim("RE-2026-0202", "357.00"), claim("GS-2026-0009", "-35.70")]


def test_a_payment_that_names_invoices_and_fits_no_sum_of_them_goes_to_a_person():
    assert matched(open_items(), "RE-2026-0201 RE-2026-0202", "-1300.00").why == "unclear"


def test_the_own_account_is_known_by_bank_code_and_number_too():
    ours = claim(iban="DE89370400440532013000", seller="Beispiel GmbH", buyer="Kunde AG")
    assert matched([ours], "RE-2026-0042", "1428.00", counterparty="Kunde AG", account="37040044/532013000").exact
