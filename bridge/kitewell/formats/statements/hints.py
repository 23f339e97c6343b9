"""Words in a column's name that suggest what it holds, in Europe's languages. The cells must bear them out."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from kitewell.formats.statements.notation import CODES

Hint = Literal[
    "booked", "valued", "date", "balance", "debit", "credit", "amount", "aside", "currency", "status", "text",
    "party", "payer", "payee", "no name", "own",
]  # fmt: skip

_WORDS: dict[Hint, str] = {
    "booked": r"book|buch|boek|bokf|bogf|contab|compta|\bpost|ksieg|zauct|kirjaus|konyvel|complet|settle|process"
    r"|verwerk|lancamento|clear",
    "valued": r"valu|wert|valeur|valor|rente|interest|walut|arvo|erteknap",
    "date": r"\bdat[aeo]\b|datum|dato\b|fecha|paiva|dag\b|tag\b|\bday\b|tarih",
    "balance": r"sald|balan|\bbal\b|solde|kontostand|guthaben|zustatek|zostatok|egyenleg|bakiye|behallning|\bsold\b",
    "debit": r"\b(?:soll|out|ut|ud|af|uit|dare|debe|dr|charges?)\b|debi|debet|withdraw|belast|ausgang|ausgab|outflow"
    r"|outgoing|spent|uttag|utbetal|haevet|uscit|cargo|obciaz|saida|retir|retrait|depense|terheles",
    "credit": r"\b(?:haben|inn?|ind|bij|avere|haber|cr)$|\binn pa\b|[ck]redit(?! ?(?:card|karte|or))|deposit|gutschrift"
    r"|eingang|einnahm|inflow|incoming|received|ins[ae]t|in+betal|indsat|innskudd|entra[td]|abono|uznani|ingreso"
    r"|depot|recette|lodge|jovairas",
    "amount": r"amount|\bamt\b|betrag|umsatz|montant|bedrag|import[eio]\b|bel[oe]+[pb]|kwota|castka|objem|ciastka"
    r"|\bsumm?a\b|\bvalor\b|maara|osszeg|monto|tutar|znesek|iznos|cantidad",
    "aside": r"orig|ursprung|fremd|foreign|instructed|\bfees?\b|gebu?e?hr|entgelt|spesen|frais|comm?is|poplat|\bvat\b"
    r"|mwst|\bust\b|\btva\b|\bbtw\b|\btax|steuer|\brate\b|kurs|cours|koers|cambio|limit|\btime\b|zeit|cashback"
    r"|punkte|points|puvodni|etranger|estera",
    "currency": r"curr|\bccy\b|wa?e?hrung|valut|devise|divisa|mone[dt]a|moeda|walut|\bmena\b|munt|deviza|valuut",
    "status": r"\bstat(?:us|e|o|ut)\b|\bestado\b|\bsta[nv]\b",
    "text": r"zweck|purpose|descri|beschr|beskriv|concept|causale|\bp?opis|tytu|tekst|text|narrat|particular|detail"
    r"|dettagli|detal|remark|\bmemo|meddel|melding|viesti|zprava|poznam|historico|\bnot(?:es?|iz)\b|mededel|commun"
    r"|libelle|\bref\b|referen|message|omschrij|forklar|rubrik|kozlemeny|aciklama|observ|selitys|\binfo|\btit[lr]e|\btitel"
    r"|^opera[tz]ione?$",
    "party": r"count(?:er|ra) ?part|gegen(?:part|konto)|tegen|contr[eao]part|partner|merchant|kontrahent|motpart"
    r"|protiu|protistr|\bna(?:me|am|vn|mn)\b|\bnome?\b|nombre|other party|comercio|esercente|\bnimi\b",
    "payer": r"payer|auftraggeber|sender|avs[ae]nd|afsend|nadawca|maksaja|ordi?e?nante|debtor|zahlungspflicht"
    r"|\bfrom\b|\bsource name",
    "payee": r"payee|benefici|empfa?e?nger|begu?e?nstig|recipient|motta|modtag|odbiorca|saaja|creditor"
    r"|receiver|target name|destinat|\bto\b",
    "no name": r"iban|\bbic\b|swift|acc(?:oun)?t|\bkonto|cuenta|conto|compte|rekening|bank|abweich|ultim|card|karte"
    r"|wallet|file|ad+res|\bid\b|\bnr\b|\bno\b|numm?b?er|cislo|rachun|tili|code|kod|categor|kategor|user|ref|message",
    "own": r"\bown\b|eigen|auftragskonto|wallet|\bmy\b",
}
_PATTERNS = {hint: re.compile(words) for hint, words in _WORDS.items()}
_STROKED = str.maketrans({"ø": "o", "ł": "l", "æ": "ae", "ı": "i"})
_IN_CURRENCY = re.compile(rf"\s*\(.*\)$|(?: in)? (?:{'|'.join(sorted(CODES))}|[€$£])$")


@lru_cache(1024)
def hints(name: str) -> frozenset[Hint]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", _IN_CURRENCY.sub("", name[:80])).casefold().translate(_STROKED)
    letters = "".join(c for c in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(c))
    words = " ".join(re.findall(r"[^\W\d_]+", letters))
    return frozenset(hint for hint, pattern in _PATTERNS.items() if pattern.search(words))
