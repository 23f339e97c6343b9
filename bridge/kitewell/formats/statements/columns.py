"""What the columns of a bank's export hold, by those names in German, English, French and Dutch that leave no doubt."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from kitewell.formats.amounts import CURRENCIES
from kitewell.formats.statements.notation import CODES
from kitewell.formats.tables import column_key

BalanceKind = Literal["after", "before", "owed"]
"""A balance stands after or before its booking. A card's may count what is owed, and so rise with each debit."""

_BOOKING_DATES = (
    "buchungstag buchungsdatum buchung buchungsdat gebuchtam bookingdate dateofbooking posteddate postingdate postdate"
    " entrydate completeddate datecompleted datecompletedutc settlementdatelocal settlementdateutc datecomptable"
    " datedecomptabilisation dateoperation datedoperation datedeloperation dateop bookedat boekdatum boekingsdatum"
    " postedtransactionsdate datumdesabschlusses ausgefuhrtam dateprocessed"
)
_NAMES = {
    "date": f"{_BOOKING_DATES} transactiondate transaktionsdatum transactiedatum uitvoeringsdatum umsatztag datum date"
    " belegdatum",
    "value_date": "wertstellung valuta valutadatum wertstellungsdatum wertstellungvaluta wertstellungstag valuedate"
    " datevaleur datedevaleur rentedatum interestdate valutadate dateval wert",
    "amount": "betrag umsatz buchungsbetrag umsatzbetrag transaktionsbetrag amount transactionamount montant"
    " montantdeloperation bedrag transactiebedrag creditdebitamount paymentamount zahlungsbetrag",
    "net": "netto net",
    "value": "value",
    "debit": "soll sollbetrag betragsoll belastung lastschrift ausgang ausgaben ausgabe abgang auszahlung debit debits"
    " debitamount amountdebit paidout moneyout out withdrawal withdrawals montantdebit debet af",
    "credit": "haben habenbetrag betraghaben gutschrift eingang einnahmen einnahme zugang einzahlung credit credits"
    " creditamount amountcredit paidin moneyin in deposit deposits montantcredit bij",
    "sign": "sollhaben sh sollhabenkennzeichen afbij debitcredit creditdebit debetcredit creditdebitindicator dc cd"
    " drcr crdr sens",
    "rate": "kurs umrechnungskurs wechselkurs exchangerate",
    "fee": "fee gebuhr frais",
    "balance": "saldo saldonachbuchung kontostand kontosaldo balance runningbalance runningbal accountbalance"
    " balanceafter solde saldonatrn saldonamutatie saldonaboeking eindsaldo resultingbalance guthaben"
    " balanceaftertransaction walletbalanceaftertransaction walletsaldonachtransaktion",
    "effect": "auswirkungaufguthaben balanceimpact impactsurlesolde",
    "currency": "wahrung whg wkz currency ccy devise munt muntsoort muntsoortcode paymentcurrency betragwahrung"
    " valutacode devies buchungswahrung zahlungswahrung",
    "status": "status umsatzstatus buchungsstatus state info statut etat",
    "account": "auftragskonto ibanauftragskonto ibankontoinhaber ibanbban ownaccount eigeneiban accountiban"
    " walletiban postedaccount ibanauftraggeberkonto umsatzgetatigtvon rekening",
    "pending": "vormerkbuchung vorgemerkt pending",
    "product": "product produkt",
    "any_account": "account konto accountnum",
    "iban": "ibanzahlungsbeteiligter empfangerauftraggeberiban partneriban gegenkonto ibangegenkonto"
    " gegenkontoiban empfangeriban ibanempfanger counterpartyiban counterpartyaccount payeeaccountnumber tegenrekening"
    " tegenrekeningibanbban tegenrekeningnummer rekeningtegenpartij ibandelacontrepartie beneficiaryiban"
    " rekeningnummertegenpartij begunstigterabsenderkontonummer",
    "any_iban": "iban kontonummer accountnumber rekeningnummer",
    "either_iban": "kontonummeriban ibankontonummer",
    "payer": "zahlungspflichtiger auftraggeber auftraggebername absender sender payer payername emetteur",
    "payee": "zahlungsempfanger zahlungsempfangerin empfanger empfangername begunstigter payee payeename recipient"
    " beneficiary beneficiaire begunstigde",
    "name": "namezahlungsbeteiligter begunstigterzahlungspflichtiger empfangerzahlungspflichtiger auftraggeberempfanger"
    " empfangerauftraggeber begunstigterauftraggeber auftraggeberbegunstigter senderempfanger partnername gegenpartei"
    " namegegenkonto gegenkontoname zahlungspartner zahlungsbeteiligter counterpartyname counterparty contrepartie"
    " nomdelacontrepartie tiers naamtegenpartij naamtegenrekening tegenpartij naamomschrijving namedescription"
    " begunstigterabsendername gegenkontoinhaber tegenrekeninghouder"
    " naamtegenpartijbevat empfangerauftraggebername merchant merchantname handler name naam",
    "reference": "verwendungszweck vorgangverwendungszweck zahlungsreferenz paymentreference remittanceinformation"
    " verwendungszweckzeile purpose mededelingen mededeling vrijemededeling notifications communication mitteilung"
    " zahlungszweck vwz reference referenz",
    "text": "buchungsdetails buchungstext umsatztext beschreibung text avisierungstext description"
    " transactiondescription details narrative memo detaildelecriture libelle libelleoperation omschrijving label"
    " transaktionsbeschreibung",
    "invoice": "rechnungsnummer invoicenumber invoiceid numerodefacture betalingskenmerk gestructureerdemededeling"
    " informationscomplementaires",
    "end_to_end_id": "kundenreferenzendtoend endtoendid endtoendreferenz",
    "bank_reference": "buchungsreferenz transaktionsid transactionid",
    "security": "wkn isin",
    "card": "cardno cardnumber card cardholder cardholdername nameoncard last4 cardlast4 kartennummer kartennr karte"
    " kreditkarte kreditkartennummer karteninhaber numerodecarte carte kaartnummer creditcardnummer mcc",
    "charged_as": "cardmember appearsonyourstatementas erscheintaufihrerabrechnungals",
}
_SPELLED_OUT = re.compile("(?<=[aou])e")
_CURRENCY = re.compile(r"(?:\b(?:in|en)\b)?[\s(\[]*(?<![^\W\d_])([^\W\d_]{3,5}|[€$£])[)\]\s]*$", re.IGNORECASE)
_OF_ANOTHER_LIST = re.compile(
    r"rechnung|invoice|factu|mwst|vat|netto|menge|quantity|qty|artikel|order|bestell|(?:unit|einzel)?pr(?:eis|ice|ix)"
    r"|hours|stunden|sku|angebot|quote|deliver|liefer"
)


def _key(name: str) -> str:
    """A key for comparing column names: `Währung`, `Waehrung` and `WAHRUNG` have the same key."""
    return _SPELLED_OUT.sub("", column_key(name))


_ROLES = {_key(name): (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}


def currency_of(name: str) -> str | None:
    """The currency at the end of a column's name, as in `Amount (EUR)`."""
    stated = _CURRENCY.search(name)
    if not stated or not stated.start() or stated[1] == "$":
        return None
    return CURRENCIES.get(stated[1].upper()) or (stated[1] if stated[1] in CODES else None)


@lru_cache(1024)
def _meaning(name: str) -> tuple[str, int, str | None] | None:
    """A column's role, its rank among the names for that role, and the currency that it names."""
    stated = _CURRENCY.search(name)
    currency = currency_of(name)
    if stated and (currency or stated[1] == "$"):
        name = name[: stated.start()]
    key = _key(name)
    found = _ROLES.get(key) or _ROLES.get(key.rstrip("0123456789")) or _ROLES.get(_key(name.partition("(")[0]))
    return found and (*found, currency)


def names_another_list(text: str) -> bool:
    """Whether a column's name or a title belongs to a list of invoices, orders or hours."""
    return bool(_OF_ANOTHER_LIST.match(column_key(text[:80])))


class Columns:
    """For each role, the indexes of the columns that have it, the best first."""

    def __init__(self, header: Sequence[str]) -> None:
        self.header = header
        meanings = [(meaning, index) for index, name in enumerate(header) if (meaning := _meaning(name[:80]))]
        self.currency = next((code for (role, _, code), _ in meanings if role in ("amount", "debit", "credit")), None)
        self._roles: dict[str, list[int]] = {}
        for (role, _, _), index in sorted(meanings, key=lambda found: found[0][1]):
            self._roles.setdefault(role, []).append(index)
        self.unknown = sorted(set(range(len(header))) - {index for _, index in meanings})
        self.found: set[str] = set()
        """The roles that the cells or a person have given, and not a known name."""
        self.own_account: str | None = None
        """The IBAN that stands in every row, as sender or as recipient."""
        self.free_text: list[int] = []
        """In a table that names no column of text, those whose cells make up a booking's reference."""
        self.is_proven = False
        """Whether a running balance confirms the amounts."""
        self.is_assigned = False
        self.balance_kind: BalanceKind = "after"
        self.debit_mark: str | None = None
        """What a person said stands for a debit in the `sign` column."""
        if self.has("sign") and not any(map(self.has, ("amount", "net", "value", "debit", "credit"))):
            self._roles["amount"] = self._roles.pop("sign")  # `Soll/Haben` holds the signed amount
        if "date" not in self._roles and "value_date" in self._roles:
            self._roles["date"] = self._roles.pop("value_date")
        if self.has("net", "fee", "balance") and not self.has("amount"):  # a payment service: gross, fee and net
            self._roles["amount"] = self._roles.pop("net")
            del self._roles["fee"]
        if self.has("value", "balance") and not self.has("amount") and not self.has("debit", "credit"):
            self._roles["amount"] = self._roles.pop("value")
        if self.has("product", "fee", "balance"):  # a payment service's current and savings accounts in one table
            self._roles.setdefault("account", self._roles["product"])
        french = any(_key(name).startswith("libelle") for name in header)
        if french and (reference := self["reference"]) is not None and _key(header[reference]) == "reference":
            del self._roles["reference"]  # it is the bank's own
        if either := self._roles.pop("either_iban", None):
            self._roles.setdefault("iban", either)
        if unspecific := self._roles.pop("any_iban", None):
            self._roles.setdefault("account" if "iban" in self._roles or unspecific == [0] else "iban", unspecific)
        self.iban_may_be_own = self.all_of("iban") in (either, unspecific) and not self.has("account")
        if amount := self._roles.get("amount"):  # of several currency columns, that beside the amount
            if self.has("rate") and len(amount) > 1 and amount[0] < self._roles["rate"][0] < amount[1]:
                del amount[0]  # the foreign amount, which the rate turns into the booked one
            self._roles.get("currency", []).sort(key=lambda index: abs(index - amount[0] - 0.1))

    def __getitem__(self, role: str) -> int | None:
        return self._roles[role][0] if role in self._roles else None

    def all_of(self, role: str) -> list[int]:
        return self._roles.get(role, [])

    def has(self, *roles: str) -> bool:
        return all(role in self._roles for role in roles)

    def give(self, role: str, *indexes: int) -> None:
        """Make these columns, and only these, have the role. They lose any other."""
        kept = {other: [index for index in known if index not in indexes] for other, known in self._roles.items()}
        freed = kept.pop(role, [])
        self._roles = {other: known for other, known in (kept | {role: list(indexes)}).items() if known}
        self.unknown = sorted({*self.unknown, *freed}.difference(indexes))
        self.found = self.found | {role} if indexes else self.found - {role}

    def pieces(self, role: str) -> list[int]:
        """The best column with those that continue it, such as `Omschrijving-2`."""
        indexes = self.all_of(role)
        if role in self.found:
            return indexes
        stems = [_key(self.header[index]).rstrip("0123456789") for index in indexes]
        return [index for index, stem in zip(indexes, stems, strict=True) if stem == stems[0]]

    @property
    def usable(self) -> bool:
        return self.has("date") and (self.has("amount") or self.has("debit", "credit"))

    @property
    def of_a_bank(self) -> bool:
        """Whether the table has a column that a list of orders or expenses would not have."""
        keys = set(map(_key, self.header))
        telling = map(_key, ("verwendungszweck", *_BOOKING_DATES.split()))
        return not keys.isdisjoint(telling) or any(
            map(self.has, ("value_date", "balance", "sign", "debit", "charged_as"))
        )

    @property
    def has_a_purpose(self) -> bool:
        """Whether the table has a column for a transfer's purpose.

        `Reference` does not count, since cards' exports have it.
        """
        return any(_key(self.header[index]) not in ("reference", "referenz") for index in self.all_of("reference"))

    @property
    def of_securities(self) -> bool:
        """Whether the table lists trades, whose money is booked in an account's table."""
        return self.has("security") and not any(map(self.has, ("reference", "text", "balance")))

    @property
    def of_another_list(self) -> bool:
        return any(map(names_another_list, self.header))

    @property
    def day_first(self) -> bool:
        """Whether the column names show a country in which 03/04 is always in April."""
        names = r"libelle|montant|solde|dated?operation|bedrag|omschrijving|buchung|betrag|sortcode|paidout|moneyout"
        return any(re.match(names, column_key(name)) for name in self.header)
