"""Counts of activity, and sums of open invoices."""

from collections.abc import Iterator
from datetime import datetime

from kitewell.core.robots.context import Module, method
from kitewell.features.invoices import payables
from kitewell.features.invoices.payables import Due, Payable
from kitewell.features.reports.activity import Activity, between

__all__ = ["Activity", "Analytics", "Due", "Payable"]


class Analytics(Module):
    payables = method(payables.by_day)

    def cleared_payables(self) -> Iterator[Payable]:
        """Several times as quick as `Invoices.each`."""
        return self._ctx.each(payables.cleared)

    def activity(self, start: datetime, end: datetime) -> Activity:
        """From `start` to before `end`, which is at most 31 days later. The asking run is left out."""
        return self._ctx.call(between, start=start.timestamp(), end=end.timestamp(), but_run=self._ctx.run_id)
