"""What a document calls itself: the words for each type, and the heading that holds one."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from statistics import median
from typing import NamedTuple

from kitewell.formats.pages.layout import Row

INVOICE = (
    r"[a-z]*(?<!be)rechnung(?:s?-?(?:kopie|duplikat|doppel|zweitschrift))?"
    r"|invoices?|facture|faktura|[a-z]*factuur|(?:honorar|honorarium|kosten)not[ae]|declaratie"
    r"|fattura|factura|fatura|faktur|lasku|szamla|parcella|your (?:[a-z]+ )?bill|(?:gebuhren|beitrags|kosten)bescheid"
)
RECEIPT = (
    r"quittung|kass(?:en|a)(?:bon|beleg|zettel)|receipt|ticket de caisse|kwitantie"
    r"|ricevuta|recibo|scontrino|kassabon|(?:tank|bewirtungs|zahlungs|kunden|kauf)beleg|cash (?:bill|sales?)"
    r"|bon(?=[ -]?n(?:r|umm))"
)
CREDIT_NOTE = (
    r"[a-z]*gutschrift|credit ?(?:note|memo|nota|factuur|invoice)|(?:facture d')?avoir|note de credit"
    r"|storno(?:-?rechnung|beleg)?|rechnungsstorno|nota (?:di |de )?(?:ac)?credito|(?:factura|nota) de abono"
)
CORRECTION = (
    r"rechnungskorrektur|korrektur-?rechnung|correct(?:ed|ive|ion) invoice|facture rectificative|correctiefactuur"
    r"|factura rectificativa"
)
PAYMENT_ADVICE = r"zahlungsavis|remittance advice"
WORDS = {
    "other": r"angebot|kostenvoranschlag|auftragsbestatigung|bestellbestatigung|quot(?:e|ation)|estimate|devis|offerte"
    r"|order ?(?:confirmation|bevestiging)|bon de commande|confirmation de commande|purchase order|bestellung"
    rf"|pro-? ?forma(?:[ -]?(?:invoice|rechnung|factuur))?|fa[ct]tur[ae] pro-? ?forma|{PAYMENT_ADVICE}"
    r"|(?:lohn|gehalts|entgelt|verdienst)abrechnung|payslip|preventivo|conferma d'ordine|presupuesto",
    "reminder": r"[a-z]*mahnung|zahlungserinnerung|mahnschreiben|(?:payment )?reminder|overdue (?:notice|invoice)"
    r"|dunning (?:letter|notice)|(?:lettre de )?(?:relance|rappel)|mise en demeure|[a-z]*herinnering|aanmaning"
    r"|sollecito|recordatorio de pago",
    "credit_note": CREDIT_NOTE,
    "correction": CORRECTION,
    "bank_statement": r"kontoauszug|(?:bank|account) statement|statement of account|releve (?:de compte|bancaire)"
    r"|extrait de compte|(?:rekening|bank)afschrift|estratto conto|extracto (?:bancario|de cuenta)",
    "delivery_note": r"lieferschein(?! ?(?:/|und) ?rechnung)|delivery (?:note|slip)|packing (?:slip|list)|pakbon"
    r"|d[ei]spatch note|leveringsbon|bo(?:n|rdereau) de livraison|documento di trasporto|albaran",
    "contract": r"[a-z]*vertrag|[a-z]*vereinbarung|contract|agreement|contrat|convention|[a-z]*overeenkomst"
    r"|contratt?o",
    "invoice": rf"{INVOICE}|note d'honoraires",
}
TYPE_WORD = re.compile(
    rf"(?<![a-z])(?=[a-z]{{2}})(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in WORDS.items())})(?![a-z])"
)
NUMBER_WORD = r"nummer|number|numero|num\b|nr\b|nr(?=\d)|no\b|n ?°|\bn(?:\.°?|(?= \d))|#|id\b"

OTHER_PAPER = re.compile(
    r"(?:(?:ihre?|your|votre|uw) )?(?:auftrag|bestellung|lieferschein|lieferung|angebot|vertrag|kunde|order"
    r"|purchase order|delivery(?: note)?|customer|contract|commande|(?:bon de )?livraison|devis|client|bestelling"
    r"|pakbon|klant|ordine|ddt|cliente|pedido|albaran)\b"
)
"""What has a number and a date of its own on an invoice."""

ITEMS = re.compile(
    r"beschreibung|bezeichnung|leistung\b|descri|designation|omschrijving|menge|qty|quantit|aantal|cantidad"
)
"""In the header of a table of items."""

_HEADINGS = ("rechnung", "invoice", "facture", "factura", "fattura", "factuur")
_LEAD = re.compile(r"(?:(?:betreff|betr|objet|subject|re|betreft|onderwerp)[.: ]+)?(?:[\w.'-]+ |\w+ ?/ ?){0,3}")
_REFERS = re.compile(
    r"\b(?:zu[rm]?|fur|gema[sß]+|laut|lt|to|for|of|on|per|sur|de la|du|selon|op|van|voor|date|data|fecha|n°) $"
)
_ENDS_WITH_AN_AMOUNT = re.compile(r"[.,]\d\d\D{0,4}$")
_SENTENCE = re.compile(r"[a-z]{4}\.$")
_FIELD = re.compile(rf"[ ./-]*(?:{NUMBER_WORD}|dat(?:e|um|a)|total|totaal|a[d]+res|to\b|an\b|amount|period|:)")
_AS_A_FIELD = {"reminder": 0, "credit_note": 0.2, "correction": 0.2, "bank_statement": 0.5, "invoice": 0.7}
"""What a type's word loses as a heading when a number or a value follows it."""


class Title(NamedTuple):
    kind: str | None = None
    """A key of `WORDS`."""
    word: str = ""
    """Folded."""


def title_of(rows: Sequence[Row]) -> Title:
    """The word for a type that the first page names most like a heading: large, early, and nearly alone in its cell."""
    first = [row for row in rows[:80] if row.page == rows[0].page]
    usual, scores = median([row.height for row in first] or [1]), dict[Title, float]()
    for index, row in enumerate(first):
        is_an_item = len(row.cells) > 3 and _ENDS_WITH_AN_AMOUNT.search(row.text)
        for start, end in row.cells if not is_an_item and TYPE_WORD.search(row.folded) else ():
            cell = row.folded[start:end]
            match = TYPE_WORD.search(cell)
            if not match or not _LEAD.fullmatch(lead := cell[: match.start()]) or _REFERS.search(lead):
                continue
            kind, rest = str(match.lastgroup), cell[match.end() :]
            size = row.words_in(start, end)[0].height / usual
            size = min(size, 1.2) if rest.lstrip().startswith(":") else size
            score = 2 + 4 * min(max(size - 1.1, 0), 0.8) - index / 40 - 0.3 * len(lead.split())
            score += 0.5 * row.text[start:end].isupper() - 0.25 * max(len(re.findall("[a-z]{3,}", rest)) - 2, 0)
            if _FIELD.match(rest) or re.search(r"\d\d", rest) or (not rest and end < len(row.text) and size < 1.2):
                # It may be a field. Invoices name orders, deliveries and contracts so, and all else names invoices.
                score -= _AS_A_FIELD.get(kind, 1.3)
            score += {"reminder": 1, "credit_note": 0.5, "correction": 0.5}.get(kind, 0)
            if size < 1.2 and (re.search(r"\t.*\d[.,]\d\d(?![.\d])", row.text[start:]) or _SENTENCE.search(rest)):
                continue  # an item, a booking or running text
            if size < 1.2 and row.text.count("\t") > 1 and ITEMS.search(row.folded):
                continue  # a column, such as a hotel's for credits
            title = Title(kind, match[0])
            scores[title] = max(score, scores.get(title, 0))
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= 0.5 else _misspelt(first[:12])


def _misspelt(rows: Sequence[Row]) -> Title:
    """A word for an invoice that stands alone in its cell, with one letter wrong, missing or too many."""
    for cell in (cell for row in rows for cell in row.folded.split("\t") if 5 < len(cell) < 10 and cell.isalpha()):
        if close := get_close_matches(cell, _HEADINGS, 1, 0.85):
            return Title("invoice", close[0])
    return Title()
