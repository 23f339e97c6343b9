"""ISO 20022 account reports (camt.052) and statements (camt.053)."""

import re
from datetime import date
from decimal import Decimal

from kitewell.core.errors import Invalid
from kitewell.formats.amounts import in_cents
from kitewell.formats.statements.records import Entry, Statement, Transfer, as_iban, stated
from kitewell.formats.xml import Element, parse

VERSIONS = range(2, 14)
_NAMESPACE = re.compile(r"camt\.(\d{3})\.\d{3}\.(\d+)")
_AMOUNT = re.compile(r"\+?(?:\d{1,18}(?:\.\d{0,8})?|\.\d{1,8})")
_PART_AMOUNTS = ("Amt", "AmtDtls/TxAmt/Amt", "AmtDtls/CntrValAmt/Amt", "AmtDtls/InstdAmt/Amt")
_REFERENCES = ("Ustrd", "Strd/CdtrRefInf/Ref", "Strd/RfrdDocInf/Nb", "Strd/AddtlRmtInf")


class Notification(Invalid):
    """The file is a camt.054 notification, which repeats some of a statement's bookings."""


class _Fields(dict[str, str]):
    """An element's texts by path, in one pass. `Pty`, which version 7 put around each party, is left out of paths."""

    def __init__(self, element: Element) -> None:
        self.details: list[Element] = []
        self._add(element, "")

    def _add(self, element: Element, above: str) -> None:
        for child in element.iterchildren("*"):
            name = child.tag.rpartition("}")[2]
            if name == "TxDtls":
                self.details.append(child)
            elif len(child):
                self._add(child, above if name == "Pty" else f"{above}{name}/")
            elif text := child.text:
                path = above + name
                self[path] = f"{self[path]} {text}" if path in self else text.strip()
                if name == "Amt":
                    self[f"{path}@"] = child.get("Ccy", "")

    def first(self, *paths: str) -> str | None:
        return next((text for path in paths if (text := stated(self.get(path)))), None)

    def amount(self, path: str = "Amt", direction: str | None = None) -> Decimal:
        text, direction = self.get(path, ""), self.get("CdtDbtInd", direction)
        if not _AMOUNT.fullmatch(text) or direction not in ("CRDT", "DBIT"):
            raise Invalid("The amount {text!r} is no plain number, or is marked neither CRDT nor DBIT.", text=text[:30])
        return in_cents(Decimal(text) if direction == "CRDT" else -Decimal(text))

    def day(self, name: str) -> date | None:
        text = self.first(f"{name}/Dt", f"{name}/DtTm")
        try:
            return date.fromisoformat(text[:10]) if text else None
        except ValueError:
            raise Invalid("{text!r} is not a date such as 2026-03-05.", text=(text or "")[:30]) from None


def is_camt(head: str) -> bool:
    return bool(re.search(r"<(?:\w+:)?BkToCstmr|xmlns[:\w]*\s*=\s*[\"'][^\"']*camt\.05[234]\.", head))


def read_camt(content: bytes) -> list[Statement]:
    found: list[Statement] = []
    for message in parse(content).iter("{*}BkToCstmrStmt", "{*}BkToCstmrAcctRpt", "{*}BkToCstmrDbtCdtNtfctn"):
        kind = _NAMESPACE.search(str(message.tag))
        if kind and kind[1] == "054":
            raise Notification("This is a camt.054 notification. Export the statement, camt.053, in its place.")
        if not kind or kind[1] not in ("052", "053") or int(kind[2]) not in VERSIONS:
            found = []
            break
        found += [_statement(report, kind[0]) for report in message.iterchildren("{*}Stmt", "{*}Rpt")]
    if not found:
        named = _NAMESPACE.search(content[:8192].decode("latin-1"))
        raise Invalid(
            "This file ({format}) holds no statement that Kitewell knows. It reads camt.052 and camt.053, versions"
            " {first:02} to {last}.",
            format=named[0] if named else "camt of no stated version",
            first=VERSIONS[0],
            last=VERSIONS[-1],
        )
    return found


def _statement(report: Element, format: str) -> Statement:
    described = next((_Fields(account) for account in report.iterchildren("{*}Acct")), None)
    account = described.first("Id/IBAN", "Id/Othr/Id") if described else None
    balances = [_Fields(balance) for balance in report.iterchildren("{*}Bal")]

    def typed(*codes: str) -> list[_Fields]:
        return [b for code in codes for b in balances if b.first("Tp/CdOrPrtry/Cd", "Tp/CdOrPrtry/Prtry") == code]

    opening, closing, interim = typed("OPBD", "PRCD")[:1], typed("CLBD")[-1:], typed("ITBD")
    if not opening and len(interim + closing) > 1:
        opening, interim = interim[:1], interim[1:]
    closing = closing or interim[-1:]
    entries, pending = [], 0
    for element in report.iterchildren("{*}Ntry"):
        fields = _Fields(element)
        if fields.first("Sts", "Sts/Cd", "Sts/Prtry") in ("PDNG", "INFO", "FUTR"):
            pending += 1
            continue
        try:
            entries.append(_entry(fields, account))
        except Invalid as error:
            raise Invalid("The entry in line {line}: {error}", line=element.sourceline, error=error) from None
    currencies = [
        described and described.get("Ccy"),
        *(b.get("Amt@") for b in balances),
        *(e.currency for e in entries),
    ]
    return Statement(
        format=format,
        layout=format[:8],
        account=account,
        currency=next((currency for currency in currencies if currency), None) or None,
        entries=entries,
        opening=opening[0].amount() if opening else None,
        closing=closing[0].amount() if closing else None,
        pending=pending,
    )


def _entry(entry: _Fields, account: str | None) -> Entry:
    amount, value_date = entry.amount(), entry.day("ValDt")
    if not (booked := entry.day("BookgDt") or value_date):
        raise Invalid("It has no date.")
    details = [_Fields(detail) for detail in entry.details]
    reversal = entry.get("RvslInd") in ("true", "1") or any(p.startswith("RtrInf/") for d in details for p in d)
    parts: list[Transfer] = []
    if len(details) == 1:
        whole = _transfer(details[0], amount, account if reversal else None)
    else:
        amounts = _shares(entry, details)
        each = [
            _transfer(detail, share, account if reversal else None)
            for detail, share in zip(details, amounts or [amount] * len(details), strict=True)
        ]
        names, ibans = {part.counterparty for part in each}, {part.iban for part in each}
        whole = Transfer(
            amount=amount,
            counterparty=names.pop() if len(names) == 1 else None,
            iban=ibans.pop() if len(ibans) == 1 else None,
            reference="; ".join(filter(None, (part.reference for part in each))),
        )
        parts = each if amounts else []
    return Entry(
        date=booked,
        amount=amount,
        currency=entry.get("Amt@") or None,
        counterparty=whole.counterparty,
        iban=whole.iban,
        reference=whole.reference or entry.first("AddtlNtryInf"),
        end_to_end_id=whole.end_to_end_id or entry.first("NtryDtls/Btch/PmtInfId", "NtryDtls/Btch/MsgId"),
        value_date=value_date,
        bank_reference=entry.first("AcctSvcrRef"),
        reversal=reversal,
        parts=parts,
    )


def _shares(entry: _Fields, details: list[_Fields]) -> list[Decimal]:
    """The amounts of a batch's parts, or none if they do not add up to the booking, as when a fee was taken off."""
    shares = []
    for detail in details:
        path = next((path for path in _PART_AMOUNTS if detail.get(f"{path}@") == entry.get("Amt@", "")), None)
        if path is None:
            return []
        shares.append(detail.amount(path, entry["CdtDbtInd"]))
    return shares if sum(shares) == entry.amount() else []


def _transfer(detail: _Fields, amount: Decimal, own_if_returned: str | None) -> Transfer:
    role, other = ("Dbtr", "Cdtr") if amount > 0 else ("Cdtr", "Dbtr")
    if own_if_returned and detail.get(f"RltdPties/{role}Acct/Id/IBAN") == own_if_returned:
        role = other  # a return may keep the roles of the payment that it undoes
    references = filter(None, (detail.first(f"RmtInf/{path}") for path in _REFERENCES))
    return Transfer(
        amount=amount,
        counterparty=detail.first(f"RltdPties/{role}/Nm", f"RltdPties/Ultmt{role}/Nm"),
        iban=as_iban(detail.get(f"RltdPties/{role}Acct/Id/IBAN")),
        reference=" ".join(references) or detail.first("AddtlTxInf"),
        end_to_end_id=detail.first("Refs/EndToEndId"),
    )
