"""The role of an amount on an invoice, by the words of its label."""

import re
from functools import lru_cache
from typing import Literal

from kitewell.formats.amounts import CURRENCIES

Role = Literal["aside", "prepaid", "rounding", "due", "gross", "net", "tax", "total", "item"]
"""An `aside` has no part in this invoice's sums. A `total` does not say whether it includes VAT."""
SUMS = ("gross", "total")
TOTALS = ("gross", "due", "total")

TAX = (
    r"(?:mw ?st|u ?st|umsatzsteuer|mehrwertsteuer|steuer|vat|v a t|tax(?:es|e)?|tva|t v a|btw|b t w|gst|hst|pst|qst"
    r"|omzetbelasting|iva|ausgangssteuer|[csi]gst|i v a|igic|imposta|impuestos?|moms|mva)"
)
_ROLES: dict[Role, str] = {
    "aside": r"kapital|capital|kapitaal|ubertrag|forward|carried|a reporter|\breport\b|transport van|skonto|escompte"
    r"|previous|vorherig"
    r"|gewicht|weight\b|poids|indemnite|penalit|recouvrement|entspricht|equivalent|umgerechnet|\bsoit\b|wechselkurs"
    r"|\brate of ex|vormonat|vortrag|ancien solde|solde (?:precedent|anterieur)|vorig"
    r"|(?:versicherungs|deckungs)summe|(?:gegenstands|streit)wert|kreditlimit|credit limit|sum insured|offene posten"
    r"|unpaid (?:from|invoice)|prior balance|past due|arrears|ruckstand|offen aus|arriere"
    r"|last (?:bill|invoice|statement)|letzte[rn]? rechnung|riporto|suma y sigue|saldo anterior"
    r"|^geg(?:eben)?\b|(?:ruck|wechsel|wissel)geld|^(?:bar|cash|change(?: due)?|especes|rendu|zuruck)$|tendered",
    "prepaid": r"anzahlung|abschlagszahl|abschlagsrechn|vorauszahl|vorkasse|bereits|\b(?:be|ge)zahlt|erhalten|\bpaid"
    r"|prepa|deposit|advance|down payment|payments? (?:received|made|applied)|\bpayments\b|^(?:less )?payment$|acompte"
    r"|deja|\bregle\b"
    r"|\bverse|aanbetal|reeds|\bbetaald|voorschot|vooruitbetaald|vorschuss|applied (?:balance|credit)"
    r"|(?:balance|credits?) applied|angeld|acconto|anticipo|\bpaga[td]o|a cuenta|cobrado",
    "rounding": r"rundung|rounding|arrondi|afronding|arrotond|redondeo",
    "due": r"zu zahlen|zu bezahlen|zahlbetrag|zahlungsbetrag|offene[rn]? |restbetrag|falliger|uberweis|forderung"
    r"|\bdue\b|balance|payable|to pay|please pay|outstanding|a payer|a regler|reste|restant|solde|\bdu$|a deduire"
    r"|te betalen|te voldoen|openstaand|te ontvangen|noch offen|^offen$|\bd?a pagar|dovuto|pendiente|do zap[lł]aty"
    r"|^nachzahlung$|k uhrade|att betala|\bsaldo\b",
    "gross": r"brutto|\bttc\b|\bt t c\b|\btvac\b|toutes taxes|\bgross\b|[ti]va (?:compr[ie]s|inclu)"
    rf"|\b(?:in[ck]l?[a-z]*|mit|with|einschl[a-z]*) (?:[a-z]+ )?{TAX}\b",
    "net": r"netto|\bnet\b|\bht\b|\bh t\b|\bhtva\b|hors t|zwischensumme|sub ?tota|sous total|tussentotaal|warenwert"
    rf"|\b(?:ex[ck]?l?[a-z]*|ohne|o|without|before|vor|zonder) {TAX}\b|\bexcl|\bexkl|basis|\bbase\b|grondslag|taxable"
    r"|untaxed"
    r"|positionssumme|summe (?:der )?positionen|bemessung|steuerpfl|entgelt|maatstaf|imponib|\bneto\b",
    "tax": rf"\b{TAX}(?:\b|betrag|bedrag|summe|anteil)",
    "total": r"\btota+l|summe|gesamt|betrag|\bamount|montant|bedrag|\bimport[eo]|\bsum[ma]*\b|razem|celkem|toplam"
    r"|osszesen|yhteensa|i alt\b",
}
_ROLE_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}
_WHOLE = re.compile(
    r"rechnungs ?(?:betrag|summe|wert|total|end)|end ?(?:betrag|summe|preis)|gesamt ?(?:betrag|summe)"
    r"|gutschrifts?betrag|(?:grand|invoice|credit|credit note|factuur) ?tota+l|(?:invoice|total|credit) amount|total "
    r"(?:for this )?invoice|total (?:general|facture|avoir)|montant (?:total|de la facture)|factuurbedrag|totaalbedrag"
    r"|eindtotaal|totaal factuur|totale? (?:de la |della )?(?:fa[ct]tura|documento)"
    r"|importe total|importo totale"
)
_OF_A_PART = re.compile(
    r"rabatt|nachlass|[az][bu]schlag|discount|remise|korting|versand|fracht|porto|shipping|freight|\bport\b|verzend"
    r"|einzel|\bunit|\bprix\b|\bp u\b|prijs|(?<!gesamt)(?<!end)preis|stunden|hours|menge|\bqty\b|quantit|sconto"
    r"|spedizione|descuento"
)
_DISCOUNTED = re.compile(r"skonto|escompte|betalingskorting|discount if|early payment")
_LABOUR = re.compile(r"(?=.*(?:lohn|arbeits(?:kosten|leistung|anteil)))(?=.*(?:enthalt|anteil|davon|darin|35 ?a\b))")
"""German tradesmen state the share of labour, with its own VAT and sum, for their customers' tax returns."""
_NOT_CHARGED = re.compile(r"abzufuhren|steuerschuld|reverse.charge|customer to (?:account|pay)|account for")
"""Under reverse charge, the VAT that the buyer owes to the tax office may be named."""
_TRAILING = re.compile(rf" (?:netto|brutto|ht|ttc|(?:(?:in|ex)[ck]l?[a-z]*\.? )?{TAX})\b")
_CONTAINED = re.compile(r"enthalt|davon|darin|\bdont\b|waarvan|of which|thereof|includes|included|inbegrepen|^in[ck]l")


def role_in_cell(label: str, before: str, after: str) -> Role:
    """An amount's role, by its label and by the words `before` and `after` it in its cell."""
    role = role_of(label)
    if (around := before + after) and (_DISCOUNTED.search(before) or _LABOUR.match(around)):
        return "aside"
    if role == "tax" and _NOT_CHARGED.search(around):
        return "aside"
    if after and (role == "item" or label in ("zzgl", "plus")) and (trailing := _TRAILING.match(after)):
        return role_of(trailing[0].strip())
    return role


@lru_cache(4096)
def label_in(text: str) -> str:
    """The words of the last cell that has any, beyond a currency."""
    for cell in reversed(text.split("\t")):
        words = [word for word in re.findall("[a-zß]+", cell) if word.upper() not in CURRENCIES]
        if len("".join(words)) > 1 and words not in (["fr"], ["kr"]):
            return " ".join(words)
    return ""


@lru_cache(4096)
def role_of(label: str) -> Role:
    roles = [role for role, pattern in _ROLE_PATTERNS.items() if pattern.search(label)]
    if not roles:
        return "gross" if _WHOLE.search(label) else "item"
    if "tax" in roles and _CONTAINED.search(label) and not _WHOLE.search(label):
        return "tax"
    if roles[0] == "prepaid" and "due" in roles and "applied" not in label:
        return "due"
    if roles[0] in SUMS and _OF_A_PART.search(label):
        return "item"
    if roles[0] == "due" and "tax" in roles and "gross" not in roles and re.match(rf"(?:total )?{TAX}", label):
        return "tax"
    return "gross" if roles[0] == "total" and _WHOLE.search(label) else roles[0]
