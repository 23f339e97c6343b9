"""Whether a page is an invoice, a credit note or a correction, and what speaks against booking it as that."""

import re
from collections.abc import Sequence
from decimal import Decimal

from kitewell.core.messages import Message
from kitewell.formats.invoice.figures import Figure
from kitewell.formats.invoice.remarks import promised_payout
from kitewell.formats.invoice.titles import Title
from kitewell.formats.invoice.values import SELF_BILLED, UNCLEAR_CORRECTION
from kitewell.formats.pages.layout import Row

_SELF_BILLED = re.compile(r"gutschrifts?verfahren|selbst ausgestellt|self.?bill|autofactur|uitgereikt door afnemer")
_SELF_BILLING_LAW = re.compile(r"§ ?14 ?(?:abs(?:atz|\.)? ?2|\(2\))")
_READER_SUPPLIED = re.compile(
    r"leistende|von ihnen (?:\w+ ){0,3}(?:erbracht|geliefert)|ihre (?:leistung|lieferung|steuer-?n|st\.?-?nr)|provision"
    r"|vergutung|einspeis|honorar"
)
_OWED_TO_US = re.compile(
    r"guthaben|erstattung|ihren gunsten|refund|your favou?r|rembours|votre faveur|tegoed|te ontvangen"
    r"|a (?:su|vostro) favor"
)
_CREDITED = re.compile(rf"gutschrift|\bcredit|{_OWED_TO_US.pattern}")
_CUE = re.compile(r"storn|schreiben|credit|ersetz|replac|supersed|rempla|vervang|sosti|susti|keine rech|not a|customs")
_CREDITS = re.compile(
    r"stornieren wir|wir stornieren|schreiben (?:wir )?ihnen .{0,60}gut\b|we (?:hereby |have )?credit(?:ed)? you"
    r"|vous creditons|crediteren wij|wij crediteren"
)
_REPLACES = re.compile(
    r"\b(?:ersetzt|replaces|supersedes|remplace|vervangt|sostituisce|sustituye) (?:[a-z]+ ){0,3}"
    r"(?:rechnung|invoice|fa[ct]tu)[a-z]*"
)
_NO_INVOICE = re.compile(r"ist keine rechnung\b|is not an invoice|for customs purposes only")
_STAMP = re.compile(
    r"(?:^|\t|(?:rechnung|invoice|facture|factuur|status)\W{1,3})"
    r"(entwurf|storniert|ungultig|draft|void(?:ed)?|cancell?ed|brouillon|annulee|bozza|borrador|anulada)\W?(?:\t|$)"
)
_HEAD = 15
"""Rows, within which a stamp is about the whole invoice and not about an item."""


def type_code(kind: str | None, folded_text: str, gross: Figure | None) -> str:
    """The invoice's type code, such as 380. `kind` is the type that its heading names."""
    if _SELF_BILLED.search(folded_text) or (kind == "credit_note" and _SELF_BILLING_LAW.search(folded_text)):
        return SELF_BILLED
    if kind == "correction":
        return "381" if gross and not gross.negative and _CREDITED.search(gross.lead) else "384"
    return "381" if kind == "credit_note" else "380"


def self_billing_doubt(title: Title, folded_text: str, gross: Figure | None, cites_an_invoice: bool) -> Message | None:
    """Why a `Gutschrift` is unclear: in German law it is a self-billed invoice, and in everyday use a credit note."""
    if not title.word.endswith("gutschrift") or (gross and gross.negative):
        return None
    if cites_an_invoice and not _READER_SUPPLIED.search(folded_text):
        return None
    return Message(
        "A Gutschrift can be a credit note, or a customer's invoice for the supplier's work (self-billing)."
        " Confirm it if it is a credit note. For self-billing, correct its type to 389."
    )


def type_doubt(
    code: str, rows: Sequence[Row], gross: Figure | None, due: Decimal | None, figures: list[Figure]
) -> Message | None:
    if code == "384" and gross and not gross.negative:
        return UNCLEAR_CORRECTION
    if code != "380":
        return None
    if gross and gross.negative:
        return Message("Its total is negative, but it does not call itself a credit note.")
    labels = (figure.lead for figure in figures if due and figure.value == due and figure.role != "net")
    if any(_OWED_TO_US.search(label) and len(label.split()) < 5 for label in labels):
        return Message("It may owe us the {due}, but it does not call itself a credit note.", due=due)
    if gross and (said := promised_payout(rows[: gross.line + 20])):
        return Message(
            "It says {said!r}, but does not call itself a credit note. If it is one, correct its type to 381.",
            said=said,
        )
    return _disowned(rows, gross.line if gross else 0)


def _disowned(rows: Sequence[Row], total_line: int) -> Message | None:
    for row in rows[:_HEAD]:
        if stamp := _STAMP.search(row.folded):
            return Message("It is marked {stamp!r}.", stamp=row.text[stamp.start(1) : stamp.end(1)])
    for row in (*rows[: min(total_line, 40)], *rows[total_line : total_line + 20]):
        if not _CUE.search(row.folded):
            continue
        if said := _quoted(_CREDITS, row):
            return Message("It says {said!r}, but does not call itself a credit note.", said=said)
        if said := _quoted(_REPLACES, row):
            return Message("It says {said!r}, but that one may have been booked.", said=said)
        if said := _quoted(_NO_INVOICE, row):
            return Message("It says {said!r}, but only an invoice is booked.", said=said)
    return None


def _quoted(pattern: re.Pattern[str], row: Row) -> str | None:
    match = pattern.search(row.folded)
    return row.text[match.start() : match.end()] if match else None
