"""The countries that a page points to, by its addresses and ids. They tell its currency and the order of its dates."""

import re

_EURO = "DE|ATU|NL|BE|FR|IT|ES|LU|IE|PT|FI"
_MARKS = {
    "US": r"\b(?:A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT"
    r"|V[AT]"
    r"|W[AIVY]),? \d{5}(?:-\d{4})?\b(?! [A-Z][a-zäöü])|\bUSA\b|United States",
    "CA": r"\b(?:(?i:canada|toronto|montr[eé]al|ottawa|calgary|qu[eé]bec|british columbia|alberta)|[HQP]ST|TVQ|TPS"
    r"|[ABCEGHJ-NPRSTVXY]\d[A-Z] ?\d[A-Z]\d|RT ?0001)\b|(?:@|www\.)[\w.-]+\.ca\b|\b(?:ON|BC|AB|QC"
    r"|Ontario),? [A-Z]\d[A-Z]",
    "AU": r"\b(?:(?i:australia|sydney|brisbane)|ABN(?! AMRO)|(?i:pty)|(?:NSW|VIC|QLD|TAS),? \d{4})\b|\.com\.au\b",
    "NZ": r"\b(?:(?i:new zealand|auckland)|NZBN)\b|\.co\.nz\b",
    "SG": r"\b(?:(?i:singapore|pte\.? ltd)|UEN)\b|\.com\.sg\b",
    "HK": r"\b(?i:hong kong|kowloon)\b",
    "MX": r"\b(?:(?<!New )M[eé]xico|RFC)\b",
    "MY": r"\b(?i:malaysia|sdn\.?\s*bhd|selangor|kuala lumpur|johor|penang)\b|\bRM(?![A-Za-z])|\.com\.my\b",
    "IN": r"\b(?:India|INDIA|GSTIN|[CSI]GST)\b|₹",
    "GB": r"\b(?:United Kingdom|England|Scotland|GB ?\d{3} ?\d{4} ?\d\d|[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2})\b"
    r"|£|\.co\.uk\b",
    "CH": r"\b(?:CHE[- ]?\d{3}|CH\d\d ?\d{4}|CH-\d{4}|Schweiz|Suisse|Switzerland|Zürich)|\+41|(?:@|www\.)[\w.-]+\.ch\b",
    "euro area": rf"\b(?:{_EURO}) ?\d(?: ?[\dA-Z]){{7}}|\+(?:49|43|33|31|32|39|34)\b|\bD-\d{{5}}"
    r"|\b(?i:deutschland|germany|österreich|france|nederland|belgi[eë]|italia|españa|siret|kvk|ustg|p\. ?iva|tse)\b"
    r"|(?i:st(?:euer)?[.-]* ?n(?:umme)?r\W{0,3})\d+/\d+|(?i:stra(?:ß|ss)e|str\.) ?\d+[a-z]?[\s,·]+\d{5} ",
}
_ANY_MARK = {country: re.compile(marks) for country, marks in _MARKS.items()}
_JUDGED = 10_000

DOLLARS = {"CA": "CAD", "AU": "AUD", "NZ": "NZD", "SG": "SGD", "HK": "HKD", "MX": "MXN"}
CURRENCY_OF = DOLLARS | {"US": "USD", "MY": "MYR", "IN": "INR", "GB": "GBP", "CH": "CHF", "euro area": "EUR"}
DAY_FIRST_IN_ENGLISH = {"AU", "NZ", "SG", "HK", "MY", "IN", "GB"}
"""Elsewhere, an English page may come from a program that is set to American dates."""


def countries_in(text: str) -> list[str]:
    return [country for country, marks in _ANY_MARK.items() if marks.search(text, 0, _JUDGED)]
