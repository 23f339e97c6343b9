"""Makes a sale of a draft, or names each field that is wrong or that § 14 UStG needs and the draft lacks."""

from datetime import date, timedelta
from decimal import Decimal

from stdnum.eu import vat as eu_vat

from kitewell.core.field_errors import FieldErrors
from kitewell.core.messages import Advice, Message
from kitewell.features.invoices.settings import Account, Address, Company
from kitewell.features.issuing.drafts import MAX_LINES, Day, Discount, Draft, DraftLine, clean
from kitewell.features.issuing.robots.invoice_issue.config import Config
from kitewell.formats.countries import COUNTRIES, EU
from kitewell.formats.issuing.sale import Item, NoVat, Party, PromptPayment, Reduction, Sale, rate_totals, rounded

GERMAN_RATES = (19, 7, 0)
MAX_TOTAL = 10**10 - 1
"""What DATEV's format holds."""
DAYS_AHEAD = 90
SET_COMPANY = Advice("Complete your company", page="settings/company")
_NEEDED = Message("This is missing, and § 14 UStG requires it.")
_GERMAN_SPEAKING = ("DE", "AT", "CH", "LI")
_WHOLLY_WITHOUT_VAT = ("reverse-charge", "eu-goods", "export", "small-business")


def compose(draft: Draft, company: Company | None, config: Config, today: date) -> Sale:
    """The sale, still without its number. Raises FieldErrors with all that is wrong."""
    return _Composer(draft, company or Company(name=""), config, today).sale()


def company_lacks(company: Company | None, config: Config, today: date) -> list[str]:
    """The keys of `company` that every invoice would be refused for."""
    try:
        compose(Draft(), company, config, today)
    except FieldErrors as error:
        return [field for field in error.problems if field.startswith("company.")]
    return []


class _Composer:
    def __init__(self, draft: Draft, company: Company, config: Config, today: date) -> None:
        self._draft, self._company, self._config, self._today = draft, company, config, today
        self._problems: dict[str, Message] = {}
        self._no_vat: NoVat | None = "small-business" if company.small_business else draft.no_vat

    def sale(self) -> Sale:
        draft, seller = self._draft, self._seller()
        buyer, account, is_credit = self._buyer(seller.country), self._account(), draft.type == "credit-note"
        items = [self._item(f"lines[{index}]", line, seller) for index, line in enumerate(draft.lines[:MAX_LINES])]
        if not 0 < len(draft.lines) <= MAX_LINES:
            self._refuse("lines", Message("An invoice has from 1 to {most:,} lines.", most=MAX_LINES))
        discount = self._reduction("discount", draft.discount, sum((item.net for item in items), Decimal(0)))
        issued = self._day("issue_date", draft.issue_date, self._today, self._today)
        early = draft.cash_discount
        sale = Sale(
            number="",
            format=draft.format or self._config.format,
            language=draft.language or ("de" if buyer.country in _GERMAN_SPEAKING else "en"),
            currency=draft.currency,
            issue_date=issued,
            due_date=self._day("due", draft.due, issued, issued + timedelta(self._config.due_days)),
            delivered=self._day("delivered", draft.delivered, self._today, issued, direction=-1),
            delivered_until=(
                draft.delivered_until and self._day("delivered_until", draft.delivered_until, self._today, issued)
            )
            or None,
            seller=seller,
            buyer=buyer,
            iban=str(account.iban) if account else None,
            bic=account.bic.replace(" ", "").upper() if account and account.bic else None,
            buyer_reference=draft.buyer.reference or None,
            order=draft.order or None,
            note=draft.note or None,
            items=items,
            rates=rate_totals(items, discount) if items else [],
            discount_percent=discount.percent,
            no_vat=self._no_vat,
            exemption=draft.exemption if self._no_vat == "exempt" else None,
            cash_discount=PromptPayment(early.percent.value, early.days) if early and early.percent.value else None,
            credit_note=is_credit,
        )
        self._check_days(sale)
        self._check_no_vat(sale)
        self._check_kind(sale)
        if not self._problems:
            self._check_totals(sale)
        if self._problems:
            raise FieldErrors(self._problems)
        return sale

    def _refuse(self, field: str, problem: Message) -> None:
        if field.startswith("company"):
            problem = Message("{problem}", problem=problem, advice=SET_COMPANY)
        self._problems.setdefault(field, problem)

    def _party(self, field: str, name: str, address: Address | None, usual_country: str, **more: str | None) -> Party:
        address = address or Address()
        street, postcode, city = (clean(part or "") for part in (address.street, address.postcode, address.city))
        country = (address.country or usual_country).upper()
        given = {"name": name, "address.street": street, "address.postcode": postcode, "address.city": city}
        for key, value in given.items():
            if not value and (key != "address.postcode" or country in EU):
                self._refuse(f"{field}.{key}", _NEEDED)
            elif len(value) > 300:
                self._refuse(f"{field}.{key}", Message("This is longer than 300 characters."))
        if country not in COUNTRIES:
            self._refuse(f"{field}.address.country", Message("{code!r} is no country's ISO code.", code=country))
        elif country == "DE" and postcode and not (len(postcode) == 5 and postcode.isdigit()):
            text = "A German postcode has five digits. For an address abroad, give its country."
            self._refuse(f"{field}.address.postcode", Message(text))
        if (vat_id := more.get("vat_id")) and not _is_vat_id(vat_id):
            self._refuse(f"{field}.vat_id", Message("{id} is no VAT id: check its letters and digits.", id=vat_id))
        details = {key: clean(value or "") or None for key, value in more.items()}
        return Party(name=clean(name), street=street, postcode=postcode, city=city, country=country, **details)

    def _seller(self) -> Party:
        own = self._company
        if not (own.vat_id or own.tax_number):
            self._refuse("company.vat_id", Message("§ 14 UStG requires your VAT id or your tax number (`tax_number`)."))
        contact = {"contact": own.contact, "email": own.email, "phone": own.phone, "legal": own.legal}
        return self._party(
            "company", own.name, own.address, "DE", vat_id=own.vat_id, tax_number=own.tax_number, **contact
        )

    def _buyer(self, own_country: str) -> Party:
        buyer = self._draft.buyer
        more = {"contact": buyer.contact, "email": buyer.email, "vat_id": buyer.vat_id}
        return self._party("buyer", buyer.name, buyer.address, own_country, **more)

    def _account(self) -> Account | None:
        wanted = self._draft.account
        account = next((each for each in self._company.accounts if wanted in (None, each.iban)), None)
        if wanted and not account:
            self._refuse("account", Message("{iban} is not among your company's accounts.", iban=wanted))
        return account

    def _day(self, field: str, typed: Day | None, start: date, usual: date, direction: int = 1) -> date:
        day = typed.counted_from(start, direction) if typed else usual
        if not 2000 <= day.year < 2100:
            self._refuse(field, Message("{day} is not between 2000 and 2099.", day=day))
            return usual
        return day

    def _item(self, field: str, line: DraftLine, seller: Party) -> Item:
        for key, value in (("text", line.text), ("price", line.price), ("vat", line.vat or self._no_vat)):
            if not value:
                self._refuse(f"{field}.{key}", _NEEDED)
        quantity, price = line.quantity.value, line.price.value if line.price else Decimal(0)
        rate = line.vat.value if line.vat else Decimal(0)
        if not quantity:
            self._refuse(f"{field}.quantity", Message("A quantity cannot be 0."))
        if rate and self._no_vat in _WHOLLY_WITHOUT_VAT:
            text = "An invoice with {reason} must not charge VAT, or you would owe it (§ 14c UStG). Leave the rate out."
            self._refuse(f"{field}.vat", Message(text, reason=self._no_vat))
        elif seller.country == "DE" and rate not in GERMAN_RATES:
            self._refuse(f"{field}.vat", Message("German VAT is 19, 7 or 0 %, not {rate:f} %.", rate=rate.normalize()))
        elif line.vat and not rate and not self._no_vat:
            self._refuse("no_vat", Message("A line has no VAT, and § 14 UStG requires the reason."))
        return Item(
            text=line.text,
            description=line.description or None,
            quantity=-quantity if price < 0 else quantity,
            unit=line.unit,
            price=abs(price),
            rate=rate,
            discount=self._reduction(f"{field}.discount", line.discount, rounded(quantity * price)),
        )

    def _reduction(self, field: str, discount: Discount | None, base: Decimal) -> Reduction:
        if not discount:
            return Reduction()
        percent = discount.value if discount.endswith("%") else None
        amount = discount.value if percent is None else rounded(base * percent / 100)
        if not 0 <= amount <= max(base, Decimal(0)):
            self._refuse(field, Message("The discount is more than the amount, which is {amount}.", amount=base))
        return Reduction(amount, percent)

    def _check_days(self, sale: Sale) -> None:
        if sale.issue_date > self._today + timedelta(DAYS_AHEAD):
            self._refuse("issue_date", Message("This is more than {days} days ahead.", days=DAYS_AHEAD))
        if sale.due_date < sale.issue_date:
            self._refuse("due", Message("This is before the invoice's date, {day}.", day=sale.issue_date))
        if sale.delivered_until and not self._draft.delivered:
            self._refuse("delivered", Message("A period needs its first day."))
        elif sale.delivered_until and sale.delivered_until < sale.delivered:
            self._refuse(
                "delivered_until", Message("This is before the period's first day, {day}.", day=sale.delivered)
            )
        if sale.cash_discount and sale.issue_date + timedelta(sale.cash_discount.days) > sale.due_date:
            self._refuse("cash_discount.days", Message("The cash discount would last longer than the time to pay."))

    def _check_no_vat(self, sale: Sale) -> None:
        reason, seller, buyer = self._no_vat, sale.seller, sale.buyer
        if reason == "small-business" and self._draft.no_vat:
            self._refuse("no_vat", Message("Your company is a small business, which is reason enough. Leave this out."))
        if reason and sale.items and all(item.rate for item in sale.items) and reason not in _WHOLLY_WITHOUT_VAT:
            self._refuse("no_vat", Message("Every line has VAT, so this reason applies to none."))
        if reason == "exempt" and not sale.exemption:
            self._refuse("exemption", Message("§ 14 UStG requires a note such as: Steuerfrei nach § 4 Nr. 21 UStG."))
        elif self._draft.exemption and reason != "exempt":
            self._refuse("exemption", Message("This note is printed only if the reason for no VAT is `exempt`."))
        if reason in ("reverse-charge", "eu-goods") and not buyer.vat_id:
            self._refuse("buyer.vat_id", Message("An invoice with {reason} needs the buyer's VAT id.", reason=reason))
        abroad = buyer.country != seller.country
        if (reason in ("eu-goods", "export") or (reason == "reverse-charge" and abroad)) and not seller.vat_id:
            self._refuse("company.vat_id", Message("An invoice with {reason} needs your VAT id.", reason=reason))
        if reason == "eu-goods" and not (abroad and buyer.country in EU):
            self._refuse("buyer.address.country", Message("With eu-goods, the buyer is in another EU country."))
        if reason == "export" and buyer.country in EU:
            self._refuse("buyer.address.country", Message("With export, the buyer is outside the EU."))

    def _check_kind(self, sale: Sale) -> None:
        draft = self._draft
        if sale.format == "xrechnung":
            for field, party in (("company.email", sale.seller), ("buyer.email", sale.buyer)):
                if not party.email:
                    self._refuse(field, Message("An XRechnung needs this mail address."))
        if draft.refers_to and not sale.credit_note:
            self._refuse("refers_to", Message("Only a credit note refers to an invoice. Set the type to credit-note."))
        for field, value in (("cash_discount.percent", sale.cash_discount), ("repeat", draft.repeat)):
            if value and sale.credit_note:
                self._refuse(field, Message("A credit note cannot have this."))
        if draft.repeat_until and not draft.repeat:
            self._refuse("repeat", Message("An end is given, so say how often the invoice repeats."))

    def _check_totals(self, sale: Sale) -> None:
        if sale.gross <= 0:
            text = "The total is {total}, and must be above 0. A credit note states positive amounts too."
            self._refuse("lines", Message(text, total=sale.gross))
        elif max(sale.gross, *(abs(item.net) for item in sale.items)) > MAX_TOTAL:
            self._refuse("lines", Message("An amount is above {most:,}.", most=MAX_TOTAL))
        elif sale.discount and any(total.items < 0 for total in sale.rates):
            self._refuse(
                "discount", Message("The lines of one VAT rate are negative. Give each line its own discount.")
            )


def _is_vat_id(vat_id: str) -> bool:
    """Check digits are known for the EU. Any other id needs only its country's letters."""
    prefix = {"EL": "GR", "XI": "GB"}.get(vat_id[:2], vat_id[:2])
    return bool(eu_vat.is_valid(vat_id)) if prefix in EU else prefix in COUNTRIES
