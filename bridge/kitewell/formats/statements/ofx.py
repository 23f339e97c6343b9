"""Open Financial Exchange (.ofx, .qfx, .qbo): version 1, which is SGML with unclosed tags, and version 2, which is XML.

The libraries for it refuse what banks really write, such as a decimal comma or a missing header field.
"""

import html
import re
from collections.abc import Iterator
from decimal import Decimal

from msgspec.structs import replace

from kitewell.core.errors import Invalid
from kitewell.formats.amounts import in_cents, parse_amount
from kitewell.formats.dates import parse_date
from kitewell.formats.statements.records import Entry, SignCertainty, Statement, as_iban, stated

_TAG = re.compile(r"<(/?)([\w.]+)>(?:<!\[CDATA\[([^\]]*)\]\]>|([^<]*))")
_STATEMENTS = ("STMTRS", "CCSTMTRS", "INVSTMTRS")
_DEBITS = {"DEBIT", "FEE", "SRVCHG", "CHECK", "DIRECTDEBIT", "POS", "ATM"}
_CREDITS = {"CREDIT", "DEP", "DIRECTDEP"}
_PREFIXES = {"BANKACCTTO": "TO.", "CCACCTTO": "TO.", "LEDGERBAL": "LEDGER.", "AVAILBAL": "AVAILABLE."}

Fields = dict[str, str]


def is_ofx(head: str) -> bool:
    return bool(re.search(r"^\s*OFXHEADER\s*:|<\?OFX\b|<OFX[\s>]", head[:2000], re.IGNORECASE))


def read_ofx(text: str) -> list[Statement]:
    if not re.search(r"</OFX\s*>", text[-2000:], re.IGNORECASE):
        raise Invalid("The OFX file has no end, so it may be cut off. Download it again.")
    found = [_statement(fields, transactions) for fields, transactions in _reports(text)]
    if not found:
        raise Invalid("The OFX file holds no statement of a bank account or a card.")
    return found


def _reports(text: str) -> Iterator[tuple[Fields, list[Fields]]]:
    """Each statement's own fields, and those of its transactions."""
    reports: list[tuple[Fields, list[Fields]]] = []
    current: Fields = {}
    prefix = ""
    for closing, name, literal, value in map(re.Match.groups, _TAG.finditer(text)):
        name = name.upper()
        if name in _STATEMENTS:
            current = {}
            if not closing:
                reports.append((current, []))
        elif name in ("STMTTRN", "STMTTRNP") and reports:
            current, prefix = reports[-1][0] if closing else {"kind": name}, ""
            if not closing:
                reports[-1][1].append(current)
        elif name in _PREFIXES:
            prefix = "" if closing else _PREFIXES[name]
        elif not closing and (content := literal or html.unescape(value or "").strip()):
            current.setdefault(prefix + name, content)
    return iter(reports)


def _statement(fields: Fields, transactions: list[Fields]) -> Statement:
    booked = [each for each in transactions if each["kind"] == "STMTTRN" and each.get("TRNTYPE") != "HOLD"]
    entries = [_entry(each, number, fields.get("CURDEF")) for number, each in enumerate(booked, 1)]
    directions = [(kind in _CREDITS) - (kind in _DEBITS) for kind in (t.get("TRNTYPE", "").upper() for t in booked)]
    against = [entry.amount * direction < 0 for entry, direction in zip(entries, directions, strict=True) if direction]
    signs: SignCertainty = "stated"
    if all(directions) and not any(entry.amount < 0 for entry in entries):  # some banks leave the signs to the type
        entries = [replace(e, amount=e.amount * direction) for e, direction in zip(entries, directions, strict=True)]
    elif 2 * sum(against) > len(against):
        signs = "likely charges"
    elif any(against) and not any(entry.amount < 0 for entry in entries):
        raise Invalid("The OFX file's amounts have no signs, and not every transaction says whether it is a debit.")
    account = fields.get("ACCTID")
    if account and not as_iban(account) and re.fullmatch(r"\d{8}", bank := fields.get("BANKID", "")):
        account = f"{bank}/{account}"
    return Statement(
        format="ofx",
        account=as_iban(account) or account,
        currency=fields.get("CURDEF"),
        entries=entries,
        pending=len(transactions) - len(booked),
        signs=signs,
    )


def _entry(fields: Fields, number: int, currency: str | None) -> Entry:
    day, amount = parse_date(fields.get("DTPOSTED", "")[:8]), _amount(fields.get("TRNAMT", ""))
    if day is None or amount is None:
        raise Invalid("Transaction {number} of the OFX file has no valid date or amount.", number=number)
    texts = (stated(fields.get(name)) for name in ("MEMO", "CHECKNUM"))
    name, reference = stated(fields.get("EXTDNAME") or fields.get("NAME")), " ".join(filter(None, texts))
    return Entry(
        date=day,
        amount=amount,
        currency=currency,
        counterparty=name,
        iban=as_iban(fields.get("TO.ACCTID")),
        reference=reference or name,
        value_date=parse_date(fields.get("DTAVAIL", "")[:8]),
        bank_reference=stated(fields.get("FITID")),
    )


def _amount(text: str) -> Decimal | None:
    """The last point or comma is the decimal mark, since OFX allows both and has no separator of thousands."""
    amount = parse_amount(text, "," if text.rfind(",") > text.rfind(".") else ".")
    return None if amount is None or amount.adjusted() > 14 else in_cents(amount)
