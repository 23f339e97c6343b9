"""The settings of payment-run. They also hold for a run that a person proposes."""

from typing import Annotated

from msgspec import Meta

from kitewell.core.robots.options import Options, hint


class Config(Options, frozen=True):
    due_within_days: Annotated[int, Meta(ge=0, le=365), hint("A run pays what is due within so many days")] = 7
    cash_discounts: Annotated[bool, hint("Pay early, and less, where an invoice offers a cash discount")] = True
    excluded_suppliers: Annotated[
        list[str], hint("Suppliers who collect by direct debit without saying so on their invoices")
    ] = []
    report_after_days: Annotated[
        int, Meta(ge=1, le=90), hint("A transfer that no statement shows after so many days gets a task")
    ] = 5
