"""The text of a reminder, in the customer's language. This is not the console's language, so it uses no `Message`."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from kitewell.features.dunning.records import Claim, Language, Letter
from kitewell.features.invoices.settings import Company

_MOST_IN_SUBJECT = 3


class _Phrases(NamedTuple):
    day: str
    marks: str
    """The separator of thousands, and the decimal mark."""
    titles: tuple[str, str, str]
    """This and `openings` are for the first level, those between, and the last."""
    openings: tuple[str, str, str]
    greeting: str
    invoice: str
    credit_note: str
    interest: str
    fee: str
    total: str
    request: str
    account: str
    reference: str
    crossed: str
    closing: str


_PHRASES: dict[Language, _Phrases] = {
    "de": _Phrases(
        day="%d.%m.%Y",
        marks=".,",
        titles=("Zahlungserinnerung", "Mahnung", "Letzte Mahnung"),
        openings=(
            "für die folgenden Posten haben wir noch keinen vollständigen Zahlungseingang feststellen können:",
            "trotz unserer Erinnerung ist noch offen:",
            "wir mahnen hiermit zum letzten Mal. Nach Ablauf der Frist behalten wir uns weitere Schritte vor."
            " Offen ist:",
        ),
        greeting="Guten Tag,",
        invoice="Rechnung {number} vom {issued}, fällig am {due}: {amount}",
        credit_note="Gutschrift {number} vom {issued}: {amount}",
        interest="Verzugszinsen ({rate} % im Jahr) bis zum {day}: {amount}",
        fee="Mahngebühr: {amount}",
        total="Zu zahlen: {amount}",
        request="Bitte überweisen Sie diesen Betrag innerhalb von {days} Tagen.",
        account="Konto: {account}",
        reference="Verwendungszweck: {numbers}",
        crossed="Falls Sie inzwischen gezahlt haben, ist dieses Schreiben erledigt.",
        closing="Mit freundlichen Grüßen",
    ),
    "en": _Phrases(
        day="%Y-%m-%d",
        marks=",.",
        titles=("Payment reminder", "Overdue payment", "Final reminder"),
        openings=(
            "We have not yet received full payment for the following:",
            "Despite our earlier reminder, the following is still unpaid:",
            "This is our final reminder. After the time given below, we may take further steps. Still unpaid:",
        ),
        greeting="Hello,",
        invoice="Invoice {number} of {issued}, due on {due}: {amount}",
        credit_note="Credit note {number} of {issued}: {amount}",
        interest="Interest for late payment ({rate} % a year) until {day}: {amount}",
        fee="Reminder fee: {amount}",
        total="To pay: {amount}",
        request="Please transfer this amount within {days} days.",
        account="Account: {account}",
        reference="Reference: {numbers}",
        crossed="If you have paid in the meantime, please disregard this message.",
        closing="Kind regards",
    ),
    "fr": _Phrases(
        day="%d/%m/%Y",
        marks=" ,",
        titles=("Rappel de paiement", "Relance", "Dernière relance"),
        openings=(
            "Nous n'avons pas encore reçu le règlement complet de ce qui suit :",
            "Malgré notre rappel, ce qui suit reste impayé :",
            "Ceci est notre dernière relance. Passé le délai ci-dessous, nous pourrons engager d'autres démarches."
            " Reste impayé :",
        ),
        greeting="Madame, Monsieur,",
        invoice="Facture {number} du {issued}, échue le {due} : {amount}",
        credit_note="Avoir {number} du {issued} : {amount}",
        interest="Intérêts de retard ({rate} % par an) jusqu'au {day} : {amount}",
        fee="Frais de relance : {amount}",
        total="À payer : {amount}",
        request="Nous vous prions de virer ce montant sous {days} jours.",
        account="Compte : {account}",
        reference="Référence : {numbers}",
        crossed="Si vous avez réglé entre-temps, merci de ne pas tenir compte de ce message.",
        closing="Cordialement",
    ),
    "nl": _Phrases(
        day="%d-%m-%Y",
        marks=".,",
        titles=("Betalingsherinnering", "Aanmaning", "Laatste aanmaning"),
        openings=(
            "Voor het volgende hebben wij nog geen volledige betaling ontvangen:",
            "Ondanks onze herinnering staat het volgende nog open:",
            "Dit is onze laatste aanmaning. Na de onderstaande termijn kunnen wij verdere stappen zetten. Nog open:",
        ),
        greeting="Geachte heer, mevrouw,",
        invoice="Factuur {number} van {issued}, vervallen op {due}: {amount}",
        credit_note="Creditnota {number} van {issued}: {amount}",
        interest="Vertragingsrente ({rate} % per jaar) tot {day}: {amount}",
        fee="Aanmaningskosten: {amount}",
        total="Te betalen: {amount}",
        request="Wilt u dit bedrag binnen {days} dagen overmaken?",
        account="Rekening: {account}",
        reference="Omschrijving: {numbers}",
        crossed="Hebt u inmiddels betaald, dan kunt u dit bericht als niet verzonden beschouwen.",
        closing="Met vriendelijke groet",
    ),
}
_OF_COUNTRY: dict[str, Language] = {"DE": "de", "AT": "de", "LI": "de", "FR": "fr", "MC": "fr", "NL": "nl"}


class Terms(NamedTuple):
    company: Company
    levels: int
    interest: Decimal
    pay_within_days: int
    today: date


def language_of(country: str | None) -> Language | None:
    """By the first two letters of a country's code or of a VAT id. A country with several languages gets English."""
    return _OF_COUNTRY.get(country[:2].upper(), "en") if country and country[:2].isalpha() else None


def subject_and_text(letter: Letter, terms: Terms) -> tuple[str, str]:
    phrases = _PHRASES[letter.language]
    tone = 0 if letter.level == 1 else 2 if letter.level == terms.levels else 1

    def number(value: Decimal, spec: str) -> str:
        return format(value, spec).translate(str.maketrans(",.", phrases.marks))

    def money(amount: Decimal) -> str:
        return f"{number(amount, ',.2f')} {letter.currency or ''}".strip()

    def day(value: date | None) -> str:
        return value.strftime(phrases.day) if value else "-"

    def line(claim: Claim) -> str:
        template = phrases.invoice if claim.open > 0 else phrases.credit_note
        return template.format(
            number=claim.number or "", issued=day(claim.issue_date), due=day(claim.due_date), amount=money(claim.open)
        )

    sums = [line(claim) for claim in letter.claims]
    if letter.interest:
        rate = number(terms.interest.normalize(), "f")
        sums.append(phrases.interest.format(rate=rate, day=day(terms.today), amount=money(letter.interest)))
    if letter.fee:
        sums.append(phrases.fee.format(amount=money(letter.fee)))
    numbers = [claim.number for claim in letter.claims if claim.number and claim.level]
    how = [phrases.request.format(days=terms.pay_within_days)]
    for account in terms.company.accounts[:1]:
        how.append(phrases.account.format(account=", ".join(filter(None, (account.iban, account.bic)))))
    how.append(phrases.reference.format(numbers=", ".join(claim.number for claim in letter.claims if claim.number)))
    paragraphs = [
        phrases.greeting,
        phrases.openings[tone],
        "\n".join(sums),
        phrases.total.format(amount=money(letter.total)),
        "\n".join(how),
        phrases.crossed,
        f"{phrases.closing}\n{terms.company.name}",
    ]
    named = ", ".join(numbers[:_MOST_IN_SUBJECT]) + (", …" if numbers[_MOST_IN_SUBJECT:] else "")
    return f"{phrases.titles[tone]}: {named}", "\n\n".join(paragraphs) + "\n"
