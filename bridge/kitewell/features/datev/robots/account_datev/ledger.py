"""The accounts to book to: those in the robot's config, or else the usual ones of SKR03 and SKR04."""

from datetime import date

from kitewell.features.datev.records import NoVatReason, Wording
from kitewell.features.datev.robots.account_datev.config import Config, Supplier
from kitewell.features.invoices.records import Invoice
from kitewell.formats.datev.batch import Client
from kitewell.formats.invoice.values import name_key

_EXPENSE = {"03": 4900, "04": 6300}
_REVENUE = {"03": {19: 8400, 7: 8300}, "04": {19: 4400, 7: 4300}}
_AUTOMATIC = {
    "03": {
        19: [*range(3400, 3410), *range(8400, 8410), 3736, 8736, 8910, 8920, 8921, 8922],
        7: [*range(3300, 3310), *range(8300, 8310), 3731, 8731],
    },
    "04": {
        19: [*range(5400, 5410), *range(4400, 4410), 5736, 4736, 4620, 4640, 4645, 4646],
        7: [*range(5300, 5310), *range(4300, 4310), 5731, 4731],
    },
}
_REVERSE_CHARGE: dict[str, dict[int, NoVatReason]] = {
    "03": {3120: "construction", 3123: "eu-service", 3125: "foreign-service", 3425: "eu-goods"},
    "04": {5920: "construction", 5923: "eu-service", 5925: "foreign-service", 5425: "eu-goods"},
}
_SALES_WITHOUT_VAT: dict[str, dict[Wording, int]] = {
    "03": {"eu-goods": 8125, "reverse-charge": 8336},
    "04": {"eu-goods": 4125, "reverse-charge": 4336},
}
_NAMED = {
    "bank": (1200, 1800),
    "transit": (1360, 1460),
    "suspense": (1590, 1370),
    "other income": (2700, 4830),
    "other expense": (4900, 6300),
    "discount taken": (3730, 5730),
    "discount taken 7": (3731, 5731),
    "discount taken 19": (3736, 5736),
    "discount given": (8730, 4730),
    "discount given 7": (8731, 4731),
    "discount given 19": (8736, 4736),
    "export": (8120, 4120),
    "small business": (8192, 4184),
    "zero-rated": (8290, 4290),
    "domestic reverse charge": (8337, 4337),
    "service outside the EU": (8338, 4338),
}
"""Further accounts, in SKR03 and in SKR04."""


class Ledger:
    def __init__(self, config: Config, small_business: bool = False) -> None:
        chart, scale = config.chart.removeprefix("SKR"), int(10 ** (config.account_length - 4))
        self.small_business = small_business
        self.account_length = config.account_length
        self._chart, self._scale = chart, scale
        self._first_month = config.fiscal_year_start
        self.client = None
        """None until the adviser's and the client's numbers are set."""
        if config.consultant and config.client:
            self.client = Client(config.consultant, config.client, chart, config.account_length, config.locked)
        self.revenue: dict[int, int] = {
            rate: account * scale for rate, account in _REVENUE[chart].items()
        } | config.revenue
        self.eu_revenue: dict[Wording, int] = {
            wording: account * scale for wording, account in _SALES_WITHOUT_VAT[chart].items()
        }
        """For goods and for services that are sold without VAT to a firm in another EU country."""
        usual = {account * scale: rate for rate, accounts in _AUTOMATIC[chart].items() for account in accounts}
        self.automatic = {a: rate for a, rate in {**usual, **config.automatic_accounts}.items() if rate is not None}
        """Accounts that work out the VAT by themselves, each with its rate. A tax key on one is an error in DATEV."""
        self.reverse_charge = {
            account * scale: reason
            for account, reason in _REVERSE_CHARGE[chart].items()
            if account * scale not in config.automatic_accounts
        }
        """Automatic accounts for purchases on which the buyer owes the VAT."""
        self._debtor = config.debtor or 10000 * scale
        self._creditor = config.creditor or 70000 * scale
        self._expense = config.expense or _EXPENSE[chart] * scale
        self._suppliers = {name_key(name): supplier for name, supplier in config.suppliers.items()}
        self._supplier_names = {name_key(name): name for name in config.suppliers}
        self._debtors = {name_key(name): customer.debtor for name, customer in config.customers.items()}

    def named(self, name: str) -> int:
        return self.in_chart(*_NAMED[name])

    def in_chart(self, skr03: int, skr04: int) -> int:
        return (skr03 if self._chart == "03" else skr04) * self._scale

    def is_revenue(self, account: int) -> bool:
        first = self.in_chart(8000, 4000)
        return first <= account < first + 1000 * self._scale or account in self.revenue.values()

    def supplier(self, invoice: Invoice) -> Supplier:
        """The settings of the invoice's supplier, found by VAT id or else by name. They are empty if there are none."""
        keys = _keys(invoice.seller_vat_id, invoice.seller) if self._suppliers else []
        return next((self._suppliers[key] for key in keys if key in self._suppliers), Supplier())

    def entry_name(self, *names: str | None) -> str | None:
        """The key in `suppliers` for the first of these names that is there."""
        return next((self._supplier_names[key] for key in _keys(*names) if key in self._supplier_names), None)

    def creditor(self, supplier: Supplier) -> int:
        return supplier.creditor or self._creditor

    def expense(self, supplier: Supplier) -> int:
        return supplier.expense or self._expense

    def debtor(self, invoice: Invoice) -> int:
        keys = _keys(invoice.buyer_vat_id, invoice.buyer) if self._debtors else []
        return next((self._debtors[key] for key in keys if key in self._debtors), self._debtor)

    def year_start(self, day: date) -> date:
        return date(day.year - (day.month < self._first_month), self._first_month, 1)


def _keys(*names: str | None) -> list[str]:
    return [name_key(name) for name in names if name]
