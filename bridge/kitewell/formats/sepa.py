"""Writes SEPA credit transfers as a file for the bank, in pain.001.001.09 or the older .03."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kitewell.core.records import Record

Version = Literal["09", "03"]

MAX_AMOUNT = Decimal("999999999.99")
MAX_NAME, MAX_REFERENCE = 70, 140
_EEA = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK"
_BEYOND_THE_EEA = "AD AL CH GB GI MC MD ME MK RS SM VA"
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "&": "+"})


class Debtor(Record, frozen=True):
    """The account that pays, with its holder."""

    name: str
    iban: str
    bic: str | None = None
    street: str | None = None
    postcode: str | None = None
    city: str | None = None
    country: str | None = None


class CreditTransfer(NamedTuple):
    end_to_end_id: str
    name: str
    iban: str
    amount: Decimal
    reference: str


class Order(NamedTuple):
    message_id: str
    created_at: datetime
    execute_on: date
    debtor: Debtor
    transfers: Sequence[CreditTransfer]


def reaches(iban: str) -> bool:
    """Whether the account is in a country that takes SEPA transfers."""
    return iban[:2] in f"{_EEA} {_BEYOND_THE_EEA}".split()


def is_iban(text: str) -> bool:
    from stdnum import iban

    return bool(iban.is_valid(text, check_country=False))


def is_bic(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Z]{6}[A-Z2-9][A-NP-Z0-9](?:[A-Z0-9]{3})?", text))


def next_banking_day(day: date) -> date:
    """This day, or else the next one on which the euro's payment system is open."""
    from holidays import financial_holidays

    closed = financial_holidays("ECB")
    while day.weekday() >= 5 or day in closed:
        day += timedelta(1)
    return day


def bank_text(text: str, length: int) -> str:
    """The text in the characters that every SEPA bank must accept."""
    if not text.isascii():
        from anyascii import anyascii

        text = anyascii(unicodedata.normalize("NFC", text).translate(_SPELLED_OUT))
    return " ".join(re.sub(r"[^A-Za-z0-9/?:().,'+-]", " ", text.replace("&", "+")).split())[:length].strip()


def is_creditor_reference(reference: str) -> bool:
    """Whether it is a reference by ISO 11649, such as RF18539007547034."""
    from stdnum import iso11649

    return reference[:2].upper() == "RF" and bool(iso11649.is_valid(reference))


def write(order: Order, version: Version) -> bytes:
    """One order always gives the same bytes, so that a bank can recognise a file that it gets twice."""
    root = Element("Document", xmlns=f"urn:iso:std:iso:20022:tech:xsd:pain.001.001.{version}")
    message = _add(root, "CstmrCdtTrfInitn")
    count, total = str(len(order.transfers)), f"{sum(transfer.amount for transfer in order.transfers):.2f}"
    header = _add(message, "GrpHdr")
    _add(header, "MsgId", order.message_id)
    _add(header, "CreDtTm", order.created_at.isoformat(timespec="seconds"))
    _add(header, "NbOfTxs", count)
    _add(header, "CtrlSum", total)
    _add(header, "InitgPty/Nm", bank_text(order.debtor.name, MAX_NAME))
    batch = _add(message, "PmtInf")
    _add(batch, "PmtInfId", order.message_id)
    _add(batch, "PmtMtd", "TRF")
    _add(batch, "NbOfTxs", count)
    _add(batch, "CtrlSum", total)
    _add(batch, "PmtTpInf/SvcLvl/Cd", "SEPA")
    _add(batch, "ReqdExctnDt/Dt" if version == "09" else "ReqdExctnDt", order.execute_on.isoformat())
    _add_debtor(batch, order, version)
    _add(batch, "ChrgBr", "SLEV")
    for transfer in order.transfers:
        _add_transfer(_add(batch, "CdtTrfTxInf"), transfer)
    indent(root)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode").encode() + b"\n"


def _add(parent: Element, path: str, text: str | None = None) -> Element:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    return parent


def _add_debtor(batch: Element, order: Order, version: Version) -> None:
    debtor, party = order.debtor, _add(batch, "Dbtr")
    _add(party, "Nm", bank_text(debtor.name, MAX_NAME))
    # Banks want the payer's address only where one of the two accounts is outside the EEA.
    ibans = (debtor.iban, *(transfer.iban for transfer in order.transfers))
    if debtor.city and debtor.country and not {iban[:2] for iban in ibans} <= set(_EEA.split()):
        address = _add(party, "PstlAdr")
        parts = (("StrtNm", debtor.street, 70), ("PstCd", debtor.postcode, 16), ("TwnNm", debtor.city, 35))
        for tag, text, length in parts:
            if written := bank_text(text or "", length):
                _add(address, tag, written)
        _add(address, "Ctry", debtor.country.upper())
    _add(batch, "DbtrAcct/Id/IBAN", debtor.iban)
    if debtor.bic:
        _add(batch, f"DbtrAgt/FinInstnId/{'BICFI' if version == '09' else 'BIC'}", debtor.bic)
    else:
        _add(batch, "DbtrAgt/FinInstnId/Othr/Id", "NOTPROVIDED")


def _add_transfer(element: Element, transfer: CreditTransfer) -> None:
    _add(element, "PmtId/EndToEndId", transfer.end_to_end_id)
    _add(element, "Amt/InstdAmt", f"{transfer.amount:.2f}").set("Ccy", "EUR")
    _add(element, "Cdtr/Nm", bank_text(transfer.name, MAX_NAME))
    _add(element, "CdtrAcct/Id/IBAN", transfer.iban)
    if is_creditor_reference(transfer.reference):
        structured = _add(element, "RmtInf/Strd/CdtrRefInf")
        kind = _add(structured, "Tp")
        _add(kind, "CdOrPrtry/Cd", "SCOR")
        _add(kind, "Issr", "ISO")
        _add(structured, "Ref", re.sub(r"[\W_]", "", transfer.reference).upper())
    elif reference := bank_text(transfer.reference, MAX_REFERENCE):
        _add(element, "RmtInf/Ustrd", reference)
