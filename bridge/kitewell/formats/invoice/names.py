"""What a firm's or a person's name, and the address below it, look like on a page."""

import re
from itertools import zip_longest

from kitewell.formats.invoice.labels import Place
from kitewell.formats.invoice.titles import ITEMS, RECEIPT, TYPE_WORD
from kitewell.formats.invoice.values import LEGAL_FORM
from kitewell.formats.pages.layout import fold

SOLD = r"(?:verkauft (?:von|durch)|sold by|vendu par|verkocht door|venduto da|vendido por)"
_FORM = f"{LEGAL_FORM}|mbb"
FIRM = re.compile(
    rf"(?<=[ ,])(?:{_FORM})\.?(?: ?(?:&|und|\+) ?co\.? ?(?:kg|ohg|kgaa)?| ltd| limited| ?r\.l\.| mbb)?(?![\w-])"
)
_SOLD_BY = re.compile(rf"^{SOLD} ", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d]")
_NAME_LABEL = re.compile(r"name|(?:company|business|firma|nom|nombre|naam)[a-z ]{0,6}:")
_END_OF_A_NAME = re.compile(rf"(?:[&+] ?)?(?:company|co|{LEGAL_FORM})\.?(?: kg| ltd\.?)?")
_LINK = r"&|\+|und|and|et|of|for|fur|zu[mr]?|a[mn]|im|in|von|van|de[rnl]?|du|des|la|le|di|the"
_OF_A_BODY = re.compile(r"[a-z]{6} (?:der|des|fur|of|for) [a-z]")
"""As in `Verband der Druckereien`, which is no person's name."""
_OPEN_END = re.compile(rf"(?:\w-| (?:{_LINK})|[a-z]{{4}}zum)$")  # OCR can lose the space
_GOES_ON_TO_A_FIRM = re.compile(
    rf"(?:{_LINK}) |(?:(?:[a-z-]*(?:gesellschaft|technik|handels?|vertriebs?|betriebs|verwaltungs?|beratung|anwalte"
    r"|berater|partners?|partnerschaft|services?|systeme?s?|solutions|technolog[a-z]+)|private|consulting|holdings?"
    r"|group|international|deutschland|europe|trading|enterprises?|company|co)\b[ .,&]*)+"
    rf"(?:{_FORM})\b"
)
"""The second line of a name: it begins with a linking word, or has only a trade before its legal form."""
FIRM_FIRST = re.compile(r"(?:SARL|SAS|SASU|EURL|SCI|SELARL) [A-ZÉ]")
_AFTER_A_COMMA = r"(?i:inc|corp|ltda?|limited|ll[cp]|lda|l\.l\.c|s\.[al](?:\.u)?|s\.r\.[lo])\b"
PARTS = re.compile(
    r"\t| ?[·•●|∙▪] ?| [*»«] | - (?!und |u\. )| \+ (?=[^\t·•|,+-]*\d)|(?<=\d)(?: \+|,) "
    rf"|, (?!{_AFTER_A_COMMA}|[^\W\d]+(?:, [^\W\d]+)? (?:&|\+|und) [A-ZÄÖÜ])|: "
)
"""What separates a name from its address. `Kühne + Vogel` and `Meyer, Roth & Partner` stay whole."""
STATE = re.compile(r", [a-z]+(?: [a-z]+)?,? \d{5}(?:-\d{4})?(?=\t|$)")
POSTCODE = re.compile(
    r"\b(?:\d{4,5}(?<!\d[./]\d{4}) ?(?:[a-z]{2} )?[a-z]{2}|[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}\b|[a-z]{2},? \d{5}\b)"
    f"|{STATE.pattern}"
)
TOP_ROWS = 25
"""How many rows count as the top of a page."""
BANK = re.compile(
    r"(?<!daten)(?<!werk)bank|sparkasse|banque|credit|caisse|\bing\b|abn|paypal|\bbnp\b|societe generale|hsbc|barclays"
)
_NOT_A_NAME = re.compile(
    r"\d{3}|@|www\.|:$|^(?:page|seite|pagina|name|nummer|anschrift|original|cop[yi]|kopie|firma$)|nummer|\bnr\b|number"
    rf"|datum|\bdate\b|^(?:{RECEIPT})$|^inh(?:\.|aber)|^(?:{ITEMS.pattern})[a-z]*$|on behalf of"
    r"|^(?:guten (?:tag|morgen|abend)|sehr geehrte|hallo|hello|dear|bonjour|geachte|mail from|mit freundlichen)\b"
)
_LABEL_WORDS = re.compile(
    r"(?!(?:your|the) company$)(?:(?:bill(?:ed|ing)?|ship(?:ping|ped)?|invoiced?|payments?|pay(?:able)?|paid|unpaid"
    r"|due|to|from|by|for|of|the"
    r"|our|your"
    r"|details?|info(?:rmation)?|summary|status|total|amount|balance|notes?|terms?|conditions|method|logo|address"
    r"|contact"
    r"|customer|client|company|seller|buyer|vendor|supplier|order|project|statement|account|bank|tax|vat|items?|price"
    r"|service|and|thank|you|issued|reference|overview|paiement|coordonnees|adresse|kontakt|bankverbindung|anschrift"
    r"|zahlteil|empfangsschein|zahlbar|durch|an|konto|referenz|wahrung|betrag|position|datos|del|de|cliente"
    r"|emisor)\W*)+"
)
"""A text of only such words is a label."""
STREET = re.compile(
    r"stra(?:ß|ss)e\b.*\d|str\. ?\d|(?:weg|platz|allee|gasse|laan|straat|gracht) \d|\bp\.? ?o\.? box"
    r"|\b(?:street|st|road|rd|ave|avenue|blvd|boulevard|lane|drive|way|suite|rue|via|calle|rua|jalan|jln|lot)\b.*\d"
    r"|\d.*\b(?:street|st|road|rd|ave|avenue|blvd|boulevard|lane|drive|way|rue|jalan|jln)\b"
)
CONTACT = re.compile(
    r"\btel|phone|\bfon\b|fax|@|www\.|\bkvk\b|siret|siren|\brcs\b|\bhr[ab]\b|iban|geschaftsf|p\. ?iva|\b[cn]if\b"
    r"|^(?:\+\d[\d ()./-]{8,}|\(\d{3}\) ?\d{3}-\d{4})$"
)


def is_firm(name: str) -> bool:
    return bool(FIRM.search(fold(name)) or FIRM_FIRST.match(name))


def first_name_in(block: list[Place]) -> str | None:
    for place, following in zip_longest(block[:5], block[1:5]):
        parts = PARTS.split(place.text)
        if name := as_name(parts[-1] if _NAME_LABEL.match(place.folded) else parts[0]):
            rest = following.text if following and name == place.text else ""
            return f"{name} {rest}" if goes_on(name, rest) else name
    return None


def goes_on(name: str, next_line: str) -> bool:
    """Whether the words of two lines show that they are one name."""
    folded = fold(next_line)
    if _END_OF_A_NAME.fullmatch(folded):
        return True
    ends_a_firm = is_firm(next_line) and (_GOES_ON_TO_A_FIRM.match(folded) or _OF_A_BODY.search(fold(name)))
    if not (ends_a_firm or _OPEN_END.search(fold(name))):
        return False
    return not is_firm(name) and as_name(f"{name} {next_line}") == f"{name} {next_line}"


def as_name(text: str) -> str | None:
    text = _SOLD_BY.sub("", text.strip(" ,;:"))
    if not _LETTERS.search(text):
        return None
    folded = fold(text)
    if firm := FIRM.search(folded):
        text, folded = text[: firm.end()], folded[: firm.end()]
    elif re.search(r"\d", text):
        return None
    words = text.split()
    if not 0 < len(words) < (10 if firm else 8) or len(text) < 3 or _NOT_A_NAME.search(folded) or not text[0].isalnum():
        return None
    if _LABEL_WORDS.fullmatch(folded):
        return None
    sentence = sum(word.islower() and len(word) > 3 for word in words[1:]) > 1
    return None if sentence or (not firm and TYPE_WORD.search(folded)) else text


def is_among(name: Place, cells: list[Place]) -> bool:
    return any(cell.row is name.row and cell.start <= name.start < cell.end for cell in cells)
