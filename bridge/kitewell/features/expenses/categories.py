"""The categories of expenses, their accounts in DATEV's standard charts, and the words that point to each."""

import re
from typing import Literal, NamedTuple

from kitewell.core.messages import Message

Chart = Literal["SKR03", "SKR04"]
OTHER = "other"


class Category(NamedTuple):
    label: Message
    skr03: int
    skr04: int
    words: str
    """A pattern for text in lower case and without accents. Each of its words must begin a word of the text."""

    def account(self, chart: Chart) -> int:
        return self.skr03 if chart == "SKR03" else self.skr04


CATEGORIES = {
    "travel": Category(
        Message("Travel"),
        4663,
        6663,
        r"deutsche bahn|db (?:fernverkehr|regio|vertrieb)|fahrkarte|fahrschein|fahrpreis|\w*ticket|taxi|uber\b|flug"
        r"|flight|airline|lufthansa|sncf|rail|train\b|mietwagen|car rental|parkhaus|parkschein|parkgebu|parking|maut\b",
    ),
    "lodging": Category(
        Message("Lodging"), 4666, 6660, r"\w*hotel|hostel|pension\b|motel|ue?bernachtung|logis\b|accommodation|airbnb"
    ),
    "meals": Category(
        Message("Meals with guests"),
        4650,
        6640,
        r"restaurant|ristorante|trattoria|pizzeria|gasthaus|gasthof|gaststa|brauhaus|bistro|brasserie|cafe\b|bewirtung"
        r"|trinkgeld|tisch\b|bedienung|gratuity|dine in",
    ),
    "refreshments": Category(
        Message("Refreshments"),
        4653,
        6643,
        r"rewe\b|edeka|aldi\b|lidl|netto marken|penny\b|kaufland|supermar|\w*backerei|bakery|getranke|\w*kaffee|coffee"
        r"|mineralwasser|\w*milch\b|kekse",
    ),
    "fuel": Category(
        Message("Fuel and charging"),
        4530,
        6530,
        r"tankstelle|aral\b|shell\b|esso\b|diesel|benzin|super e\d|super plus|unleaded|petrol|fuel|zapfsaule"
        r"|ladestrom|ladevorgang|waschanlage",
    ),
    "office": Category(
        Message("Office supplies"),
        4930,
        6815,
        r"bue?robedarf|schreibwaren|papeterie|stationery|staples|office supplies|\w*papier\b|toner|ordner"
        r"|kugelschreiber|druckerpatrone",
    ),
    "postage": Category(
        Message("Postage"), 4910, 6800, r"deutsche post|dhl\b|ups\b|dpd\b|fedex|porto\b|briefmarke|einschreiben|postage"
    ),
    "phone": Category(
        Message("Phone and internet"), 4920, 6805, r"telekom|vodafone|mobilfunk|roaming|sim-?karte|esim\b"
    ),
    "software": Category(Message("Software"), 4964, 6837, r"software|lizenz|licen[cs]e|subscription|hosting|app store"),
    "books": Category(
        Message("Books and journals"), 4940, 6820, r"buchhandlung|bookstore|thalia|isbn|fachbuch|zeitschrift"
    ),
    "training": Category(
        Message("Training"), 4945, 6821, r"seminar|schulung|fortbildung|workshop|konferenz|conference|teilnahmegebu"
    ),
    "tools": Category(
        Message("Tools and small equipment"),
        4985,
        6845,
        r"baumarkt|bauhaus|hornbach|obi\b|hardware|werkzeug|schraube|media ?markt|saturn|\w*kabel\b|adapter",
    ),
    OTHER: Category(Message("Other"), 4900, 6300, r"(?!)"),
}
_NAME_COUNTS = 3
_CHARACTERS_READ = 5000


def guess(seller: str, text: str) -> str | None:
    """The category with the most different words in a folded text. A word in the seller's name counts as three."""

    def score(category: Category) -> int:
        find = re.compile(rf"\b(?:{category.words})").findall
        return _NAME_COUNTS * len(set(find(seller))) + len(set(find(text[:_CHARACTERS_READ])))

    (best, name), (second, _), *_ = sorted(((score(each), name) for name, each in CATEGORIES.items()), reverse=True)
    return name if best > second else None
