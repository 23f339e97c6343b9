"""Finds remarks that an invoice has been paid, and ignores terms and conditions that use the same words."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kitewell.formats.invoice.labels import Place, labelled, neighbours
from kitewell.formats.pages.layout import Row

_CUE = re.compile(
    r"zahlt|beglich|erhalten|eingegang|erfolgte|paid|received|acquitt|paye|regle|betaald|voldaan|paga|saldat"
)
_PAID = re.compile(
    r"\b(?:(?:[a-z]*betrag|zahlung|summe)\b.{0,50}? (?:erhalten|eingegangen)|(?:bar |dankend |in ){1,3}erhalten"
    r"|(?:bereits|schon|vollstandig|wurde|ist|bar|dankend)\b.{0,50}?\b(?:bezahlt|gezahlt|beglichen)"
    r"|bezahlt (?:am|per|mit|via|uber|durch)|zahlung erfolgte|paid (?:in full|with|via|on|by)"
    r"|(?:been|was|already|fully) paid|payment (?:has been |was )?received|received with thanks|acquittee?"
    r"|(?:payee?|reglee?) (?:le|par|en totalite)|(?:reeds|is|werd|volledig) (?:al )?(?:betaald|voldaan)"
    r"|(?:betaald|voldaan) (?:via|met|op|per)|(?:pagat|saldat)[oa] (?:il|con|tramite|in)"
    r"|pagad[oa] (?:el|con|mediante|por)"
    r"|(?P<stamp>bezahlt|paid|payee?|reglee?|betaald|voldaan|paga[td][oa]|saldat[oa])(?=[.!]?(?:\t|$)))\b"
)
_OF_THE_WHOLE = re.compile(
    r"(?:[^a-z]|(?:der|die|den|diese|rechnung|(?:rechnungs|gesamt)?betrag|bestellung|von|in|hohe|wurde|ist|hinweis"
    r"|(?:zahlungs)?status|danke|this|the|your|tax|invoice|order|amount|total|has|is|was|already|payment|note|thank you"
    r"|cette|la|fa[ct]tur[ae]|commande|montant|a|ete|deja|statut|deze|de|het|factuur|bedrag|import[eo]|e?sta[td]o"
    r"|euro?|chf|usd|gbp)\b)*"
)
"""The only words that stand before a remark on this invoice. Any other may begin a condition or name another sum."""
_NO_FACT = re.compile(
    r"\b(?:nicht|keine?n?|falls|wenn|sofern|sobald|bis|wird|werden|haben|hat|if|not|unless|until|once|when|after|must"
    r"|be|will|are|due|time|receipt|within|si|pas|indien|als|niet|zodra|wordt|worden|non|nein|nee|no(?![.:]))\b"
    r"|skonto|discount|%|__|\.{4}|\?"
)
_OF_THE_TAX = re.compile(r"\b(?:tva|taxes?|vat|tax|u?st|mwst|[a-z]*steuer|btw|iva)\b[a-z ]{0,12}$")
"""As in `TVA acquittée sur les débits`, which says when the seller pays its VAT."""
_OF_ANOTHER_INVOICE = re.compile(r"letzte|vorherig|vormonat|previous|\blast\b|precedent|vorige")
_OF_A_PART = re.compile(
    rf"anzahlung|abschlag|teil|deposit|\bpart|acompte|aanbetal|acconto|anticipo|last|{_OF_ANOTHER_INVOICE.pattern}"
)
_SENTENCE_END = re.compile(r"(?<=[a-z€)]{3})[.!;](?: |$)|\t| - ")
_CLAUSE_END = re.compile(r"[,;!]\s|(?<![\d.])\.\s|(?<=\d{4})\.\s| - |\t")
_A_VALUE = re.compile(r"\W*(?:no|nein|non|nee|_+|(?:[a-z]{3} ?)?[\d.,' ]+(?:[a-z]{3})?)\W*")
_DEMAND = re.compile(
    r"bitte (?:uberweisen|zahlen) sie (?!.{0,40}nicht)|zahlbar (?:bis|innerhalb|binnen|sofort)|please (?:pay|remit)"
    r"|(?:balance|amount) due\W+[1-9]|(?:merci de|veuillez) (?:regler|payer)|gelieve .{0,60}(?:te maken|betalen)|[☐□]"
)
_MONEY = re.compile(
    r"zahlung\b|zahlungseingang|(?:be|ge)zahlt|\b(?:rechnungs|gesamt)?betrag\b|(?:kredit|ec-)karte|\brechnung\b.*(?:ausgeglichen|erledigt)"
    r"|\bpayment\b|\bcard\b|\bsettled\b|paiement|reglement|\bbetaling\b|pagamento|\bpago\b"
)
_MONEY_CUE = re.compile(r"zahl|betrag|karte|rechnung|pa[giy]|card|settled|reglement|betaling")
_HAS_HAPPENED = re.compile(
    r"\b(?:haben?|hat|wurden?|konnten|ha(?:s|ve)|was|avons|a ete|hebben|werd|abbiamo|hemos)\b"
    r"|\b(?:ist|is|est)\b.*\b(?:[a-z]*ge[a-z]+(?:t|en)|(?:ver|er|be)[a-z]+t|[a-z]+ed|complete)\W*$"
    r"|(?:dank|thank|merci|grazie|gracias).{0,30}(?:zahlung|payment|paiement|reglement|betaling|pagamento|pago)"
)
_NOT_YET = re.compile(
    r"\b(?:nicht|keine?n?|falls|wenn|sofern|sollten?|sobald|bis|nach|wird|werden|zu|bitte|innerhalb|fallig|voraus|if|not"
    r"|no|should|unless|until|once|when|after|must|be|will|to|due|please|within|advance|prompt|si|pas|avance|indien|als"
    r"|niet|wordt|non|gewahlt|selected|chosen)\b|skonto|discount|%|__|\.{4}|\?|frag|question|punktlich|fristgerecht"
)
_PAID_OUT = re.compile(
    r"erstatte[nt]\b|gutgeschrieben|zuruck(?:ge)?(?:zahl|uberw)|ausgezahlt|\bwir uberweisen|\buberweisen wir"
    r"|\b(?:ihnen|ihr \w*konto)\b.{0,60}\buberwiesen|\b(?:refund|credit)ed\b|\bwe (?:will )?(?:refund|transfer)\b"
    r"|\brembours(?:e|ons|erons)\b|terug(?:gestort|betaald)"
)
_PAID_OUT_CUE = re.compile(r"erstatt|gutgeschr|zuruck|ausgezahlt|uberw|refund|credited|transfer|rembours|terug")
_THE_AMOUNT = re.compile(
    r"\b(?:de[rn]|diese[rn]?) (?:[a-z]*betrag|summe)\b|\bth(?:e|is) (?:amount|total)\b"
    r"|\b[lc]e montant|\b(?:het|dit) bedrag"
)
_CONDITION = re.compile(
    r"\b(?:nicht|falls|fall|wenn|sofern|sobald|sollten?|bei|bis|muss|kann|if|not|unless|until|when|must|case|si|cas"
    r"|indien|als)\b|unser\w* \w*konto|\buns\b|\bour account|widerruf"
)
_WRAPS = 70
"""A cell of so many characters may go on in the next row."""


class Remark(NamedTuple):
    line: int
    text: str
    of_the_whole: bool


def remarks_of(rows: Sequence[Row]) -> Iterator[Remark]:
    for line, place, match in labelled(rows, _PAID, _CUE):
        before, after = _sentence_around(rows, line, place, _CLAUSE_END)
        if _NO_FACT.search(place.folded + after) or _is_a_field(rows, line, place, bool(match["stamp"])):
            continue
        whole = bool(_OF_THE_WHOLE.fullmatch(before)) and not _OF_A_PART.search(place.folded + after)
        if whole or not (_NO_FACT.search(before) or _OF_THE_TAX.search(before)):
            yield Remark(line, place.text, whole)


def reported_payment(rows: Sequence[Row]) -> str | None:
    """A sentence that speaks of a payment in the past or thanks for one, on a page that asks for none.

    This goes by grammar and not by set phrases, so it finds wordings that are too unsure to count as paid.
    """
    for line, place, _ in labelled(rows, _MONEY, _MONEY_CUE):
        before, after = _sentence_around(rows, line, place, _SENTENCE_END)
        sentence = before + place.folded + after
        if _HAS_HAPPENED.search(sentence) and not (_NOT_YET.search(sentence) or _OF_ANOTHER_INVOICE.search(sentence)):
            return None if asks_for_payment(rows) else place.row.text[slice(*place.row.cell_at(place.start))]
    return None


def promised_payout(rows: Sequence[Row]) -> str | None:
    """A sentence in which the writer pays the amount to the reader, on a page that asks for no payment."""
    for line, place, _ in labelled(rows, _PAID_OUT, _PAID_OUT_CUE):
        before, after = _sentence_around(rows, line, place, _SENTENCE_END)
        sentence = before + place.folded + ("" if after.startswith((".", "!")) else after)
        if _THE_AMOUNT.search(sentence) and not _CONDITION.search(sentence):
            return None if asks_for_payment(rows) else place.row.text[slice(*place.row.cell_at(place.start))]
    return None


def asks_for_payment(rows: Sequence[Row]) -> bool:
    return any(_DEMAND.search(row.folded) for row in rows)


def _is_a_field(rows: Sequence[Row], line: int, place: Place, one_word: bool) -> bool:
    """Whether the words are only a label, like `Paid` above a column of amounts, or an empty `Paid on:`."""
    rest = place.row.folded[place.end :]
    if rest.strip() == ":" or re.match(r":?\t(?:no\b|nein|non|nee|__)", rest):
        return True
    under = next(neighbours(rows, line, place, 1, 2), None)
    return bool(one_word and "\t" in place.row.text and under and _A_VALUE.fullmatch(under.folded))


def _sentence_around(rows: Sequence[Row], line: int, place: Place, end: re.Pattern[str]) -> tuple[str, str]:
    """The sentence's text before a place, and the text after it up to the next `end`, also across a line break."""
    before, after = place.row.folded[: place.start], place.row.folded[place.end :]
    if line and _is_full(rows[line - 1]):
        before = f"{rows[line - 1].folded} {before}"
    if line + 1 < len(rows) and _is_full(place.row):
        after = f"{after} {rows[line + 1].folded}"
    return _SENTENCE_END.split(before)[-1], end.split(after)[0]


def _is_full(row: Row) -> bool:
    return len(row.text.rpartition("\t")[2]) > _WRAPS
