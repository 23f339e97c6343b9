"""Distinguishes a mail or letter that mentions an invoice from one that is an invoice."""

import re
from collections.abc import Iterator

from kitewell.core.messages import Message
from kitewell.formats.amounts import CURRENCY
from kitewell.formats.invoice.roles import TOTALS, label_in, role_of
from kitewell.formats.invoice.values import Doubt

AMOUNT = re.compile(r"\d[.,]\d\d(?![.\d])|\d[.,]-|[€$£] ?\d|\d ?(?:€|eur)")
_MAIL = "mail from "
"""How `formats.mail.reading.introduction` begins. The subject is on the next line."""
_GREETING = re.compile(r"sehr geehrte|guten tag|\bliebe[r]? |\bdear |madame|monsieur|\bchere? |geachte|\bbeste ")
_FAREWELLS = (
    *("gruße", "gruse", "grusse", "hochachtung", "sincerely", "faithfully", "regards", "salutations", "cordialement"),
    *("agreer", "groet"),
)
_REPLY = re.compile(r"\s*(?:re|aw|antw|r|rif|sv) ?:")
_QUOTATION = re.compile(r"^(?:>|-+ ?(?:original|ursprungliche|message d'origine)|(?:von|from|van|de): )", re.MULTILINE)
_ENQUIRY = (
    r"(?:ruck|nach)?fragen?|reklamation|widerspruch|beanstandung|questions?|query|dispute|complaint|contestation"
    r"|reclamation|vraag|klacht|domanda|consulta"
)
_ASKS = r"(?:konn(?:t?en|test)|wurden) (?:sie|du|ihr)|(?:can|could|would) you|pou(?:v|rri)ez-vous|kunt u"
_ENQUIRY_IN_SUBJECT = re.compile(rf"\b(?:{_ENQUIRY})\b|\?")
_WRITER_HAS = r"(?:ich|wir) (?:habe|hatte)n?|(?:habe|hatte)n? (?:ich|wir)|(?:i|we)(?: have|'ve)|j'ai|nous avons|ik heb"
_AS_THE_CUSTOMER = re.compile(
    rf"\b(?:{_WRITER_HAS})\b[^.]{{0,80}}\b(?:{_ENQUIRY}|uberwiesen|(?:be|ge)zahlt|beglichen|paid|transferred|regle)\b"
)
"""Not an offer such as `If you have a question`, which suppliers' mails end with."""
_QUERY = re.compile(
    rf"{_AS_THE_CUSTOMER.pattern}"
    rf"|\b(?:{_ASKS}|wann|warum|wieso|weshalb|stimmt|when|why|pourquoi|waarom)\b[^?!]{{0,160}}\?"
    r"|bitte (?:senden|schicken|korrigieren) sie|please (?:(?:re-?)?send|correct)"
)
_OBJECTION = re.compile(
    rf"\b(?:{_ASKS})\b[^?!]{{0,120}}(?:pruf|korrig|erklar|correct|explain|corrig|expliq)[^?!]{{0,120}}\?"
)
_REST_OF_AMOUNT = re.compile(rf"^(?:[\d.,' \t-]|{CURRENCY})*", re.IGNORECASE)
_AFTER_A_TOTAL = re.compile(r"\W*(?:$|in[ck]l|brutto|netto|ttc|due|fallig|paid)|\s*\(")
_BILLING = re.compile(
    r"\bberechnen? (?:ich|wir)|\b(?:ich|wir) berechnen?\b|stellen? (?:ich|wir)\b[^.]{0,200}in rechnung|zu berechnen"
    r"|in rechnung zu stellen|\b(?:we|i) (?:hereby )?(?:invoice|charge|bill) you|(?:je|nous) vous factur"
    r"|breng(?:en)? (?:ik|wij|we)\b[^.]{0,200}in rekening"
)
_LABEL_WORDS = 6
"""A longer run of words before an amount is a sentence, and not a label."""


def is_letter(text: str) -> bool:
    return any(farewell in text for farewell in _FAREWELLS) and bool(_GREETING.search(text))


def only_speaks_of_an_invoice(text: str) -> bool:
    """`text` is folded. An invoice sets out its amounts on lines of their own, or says that it charges them."""
    is_mail = text.startswith(_MAIL)
    if not (is_mail or is_letter(text)):
        return False
    subject = text.partition("\n")[2].partition("\n")[0] if is_mail else ""
    is_reply = bool(_REPLY.match(subject))
    own = _QUOTATION.split(text, 1)[0] if is_reply else text
    if not AMOUNT.search(own):
        return True
    if _BILLING.search(own):
        return False
    roles = set(map(_role_of_line, own.splitlines()))
    asks_in_subject = bool(_ENQUIRY_IN_SUBJECT.search(subject))
    has_total = not roles.isdisjoint((*TOTALS, "prepaid"))
    if has_total and not roles.isdisjoint(("net", "tax")):
        repeats_the_sums = not _lists_an_item(own) and (asks_in_subject or _AS_THE_CUSTOMER.search(own))
        return is_mail and bool(repeats_the_sums or _OBJECTION.search(own))
    if is_mail:
        return is_reply or not has_total or asks_in_subject or bool(_QUERY.search(own))
    return not has_total and bool(_QUERY.search(own))


def doubt_of_correspondence(text: str, buyer: str | None) -> Iterator[Doubt]:
    """Doubts that a mail or letter is an invoice.

    A mail that names no buyer can be a customer quoting our own invoice.
    """
    is_mail = text.startswith(_MAIL)
    if (is_mail or is_letter(text)) and _AS_THE_CUSTOMER.search(text) and not _BILLING.search(text):
        yield Doubt("page", Message("Its writer has a question or has paid, so it may only speak of an invoice."))
    elif is_mail and buyer is None:
        yield Doubt(
            "mail", Message("It is the text of a mail that names no buyer, so it may only speak of an invoice.")
        )


def _lists_an_item(text: str) -> bool:
    return any(AMOUNT.search(line) and _role_of_line(line) == "item" for line in text.splitlines())


def _role_of_line(line: str) -> str | None:
    """The role of a line like `Total: 119.00`, or of one that is only the label of an amount on the next line."""
    amount = AMOUNT.search(line)
    label = label_in(line[: amount.start()] if amount else line)
    rest = _REST_OF_AMOUNT.sub("", line[amount.end() :], 1) if amount else ""
    is_sentence = not _AFTER_A_TOTAL.match(rest) or len(label.split()) > (_LABEL_WORDS if amount else 2)
    return None if is_sentence or not label else role_of(label)
