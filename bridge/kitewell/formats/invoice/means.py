"""Whether an invoice is paid without a transfer: by direct debit, by card, in cash or through a payment service."""

import re

from kitewell.formats.invoice.values import PaymentMeans
from kitewell.formats.pages.layout import fold

_BY_CODE: dict[str, PaymentMeans] = {
    **dict.fromkeys(("49", "59"), "direct_debit"),
    **dict.fromkeys(("48", "54", "55"), "card"),
    "10": "cash",
    "68": "other",
}
"""Of UNTDID 4461."""
_DIRECT_DEBIT = re.compile(
    r"lastschrift|bankeinzug|abbuchung|abgebucht|\beingezogen|\b(?:ab|einzu|abzu)(?:buchen|ziehen)\b(?=.*konto)"
    r"|\b(?:buchen|ziehen)\b.{0,120}konto.{0,120}\b(?:ab|ein)\b|mandats-?(?:referenz|nummer|nr)"
    r"|direct debit|\bdebited\b|mandate (?:reference|id)|prelevement|\bpreleve|domiciliation sepa"
    r"|incasso|geincasseerd|afgeschreven|domiciliering|addebito diretto|\bsdd\b|domiciliacion|adeudo|domiciliado"
)
_LABEL = (
    r"(?:zahlungs(?:art|weise|methode|mittel)|zahlart|bezahl(?:art|methode)|payment (?:method|type)"
    r"|paid (?:by|with|via)|method of payment|(?:mode|moyen) de (?:paiement|reglement)|betaal(?:wijze|methode)"
    r"|(?:modalita|metodo) di pagamento|(?:forma|metodo) de pago"
    r"|(?:zahlung|bezahlt|beglichen) (?:per|mit|via|ue?ber)|zahlung erfolgt\w* \w+)"
    r"\W+(?:(?:per|by|sepa|firmen|basis)\W+)*"
)
_CARDS = (
    r"(?:(?:kredit|debit|ec-?|giro)?(?:karte|card)|(?:credit|debit) card|visa|mastercard|amex|american express"
    r"|carte|carta di credito|tarjeta)\b"
)
_STATED: dict[PaymentMeans, re.Pattern[str]] = {
    "direct_debit": re.compile(rf"{_LABEL}\w*(?:{_DIRECT_DEBIT.pattern})"),
    "card": re.compile(
        rf"{_LABEL}{_CARDS}|charged to (?:your|the) .{{0,20}}{_CARDS}"
        rf"|{_CARDS}.{{0,40}}(?:belastet|(?:will be|has been|was) charged)"
    ),
    "cash": re.compile(rf"{_LABEL}(?:bar\b|barzahlung|cash\b|nachnahme|especes|contant|efectivo)"),
    "other": re.compile(rf"{_LABEL}(?:paypal|amazon ?pay|apple ?pay|google ?pay|ideal\b)"),
}
_CUES = (
    *(
        "kart",
        "card",
        "visa",
        "amex",
        "american",
        "cart",
        "tarjeta",
        "cash",
        "nachnahme",
        "especes",
        "contant",
        "ideal",
    ),
    *(" bar", ":bar", "\tbar", "\nbar", "efectivo", "paypal", "amazon", "apple", "google", "lastschrift", "einzug"),
    *("buch", "gezogen", "ziehen", "mandat", "debit", "prelev", "domicili", "incass", "afgeschreven", "sdd", "adeudo"),
)
"""One of these is part of each wording above, and is far quicker to look for."""
_OR_ANOTHER = re.compile(r"\w*\W+(?:oder|or|ou)\b|\w* (?:\w+ )?(?:zahlen|bezahlen|moe?glich|is available|possible)")
_ONLY_OFFERED = re.compile(
    r"\b(?:koe?nnen|moe?chten|wue?nschen|erteilen|kein\w*|nicht|oder|auch)\b|rue?ck$"
    r"|\b(?:can|may|would|not|no longer|or|switch|set up|accept\w*|pouvez|kunt|puede|potete)\b"
)
"""After these words, a sentence offers a direct debit or rules it out, and does not say that it is used."""
_DO_NOT_PAY = re.compile(r"nichts? (?:zu )?ue?berweisen|keine ue?berweisung|not (?:need to )?(?:pay|transfer)")


def means_of_code(codes: list[str]) -> PaymentMeans | None:
    """By an e-invoice's codes. One that also offers a transfer can be paid so, unless it has a direct debit."""
    found = [_BY_CODE.get(code.strip()) for code in codes]
    return "direct_debit" if "direct_debit" in found else found[0] if found and all(found) else None


def means_in_text(text: str) -> PaymentMeans | None:
    folded = fold(text)
    if not any(cue in folded for cue in _CUES):
        return None
    for part in re.split(r"(?<=[a-z]{3})[.!?]\s|\n\s*\n", _DO_NOT_PAY.sub("", folded)):
        sentence = " ".join(part.split())
        for means, pattern in _STATED.items():
            if (found := pattern.search(sentence)) and not _OR_ANOTHER.match(sentence, found.end()):
                return means
        for found in _DIRECT_DEBIT.finditer(sentence):
            before = sentence[max(0, found.start() - 40) : found.start()]
            if not (_ONLY_OFFERED.search(before) or _OR_ANOTHER.match(sentence, found.end())):
                return "direct_debit"
    return None
