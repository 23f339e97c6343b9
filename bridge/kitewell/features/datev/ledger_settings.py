"""The settings that every booking follows: the config of account-datev, and two facts about the company."""

from kitewell.core.operations import operation
from kitewell.core.principals import BUILT_IN_ROBOTS
from kitewell.core.project import OpenProject
from kitewell.core.records import Payload, Record
from kitewell.core.robots.options import options
from kitewell.features.datev.records import ROBOT
from kitewell.features.datev.robots.account_datev.config import Config
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.invoices.company import follow_company
from kitewell.features.invoices.settings import COMPANY


class LedgerSettings(Record, frozen=True):
    company: str | None
    small_business: bool
    given: Payload

    @property
    def config(self) -> Config:
        return options(Config, self.given)

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.config, self.small_business)


def of(project: OpenProject) -> LedgerSettings:
    from kitewell.core.robots.config import checked_config  # robots' workers import this module

    company, given = COMPANY.of(project), checked_config(project.engine.catalog.robot(ROBOT), project.settings)
    return LedgerSettings(company.name if company else None, bool(company and company.small_business), given)


@operation(robots=BUILT_IN_ROBOTS)
async def current(project: OpenProject) -> LedgerSettings:
    """Waits until every invoice's `direction` follows `company` in project.yaml."""
    await follow_company(project)
    return of(project)
