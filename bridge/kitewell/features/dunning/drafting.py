"""Drafts the reminders that are due: one for each customer and currency, with its fee and interest."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from functools import partial

from msgspec.structs import replace

from kitewell.core.change import Change
from kitewell.core.operations import Route, operation
from kitewell.core.principals import only_robot
from kitewell.core.project import OpenProject
from kitewell.core.robots.calls import RobotCall
from kitewell.features.contacts import store as contacts
from kitewell.features.dunning import levels, overview, store, wording
from kitewell.features.dunning.records import ROBOT, WRITE, Claim, Customer, DunningStatus, Language, Letter, Overdue
from kitewell.features.dunning.robots.dunning.config import Config
from kitewell.features.invoices import open_items
from kitewell.features.invoices.company import follow_company
from kitewell.features.invoices.open_items import OpenItem
from kitewell.features.invoices.settings import COMPANY, Company
from kitewell.features.issuing import store as issued
from kitewell.formats.contacts.details import Details
from kitewell_shared.transactions import Reader

MAX_DRAFTS = 2000
_NOTHING = Decimal("0.00")


@operation(WRITE, Route("POST", "/dunning/draft"))
async def draft(project: OpenProject, actor: str) -> DunningStatus:
    """Draft the reminders that are due. They replace the earlier drafts, and nothing is sent."""
    await project.refresh()
    letters = await _due_letters(project)
    await project.engine.commit(actor, partial(_save, letters=letters, with_task=False))
    return await overview.status(project)


@operation(robots=only_robot(ROBOT))
async def due_letters(call: RobotCall) -> list[Letter]:
    return await _due_letters(call.project)


@operation(robots=only_robot(ROBOT))
def ask_for_approval(change: Change, letters: list[Letter]) -> None:
    _save(change, letters, with_task=True)


def _save(change: Change, letters: Sequence[Letter], with_task: bool) -> None:
    outdated = outdated_among(change.tx, letters)
    store.save_drafts(change, [each for index, each in enumerate(letters) if index not in outdated], with_task)


def outdated_among(db: Reader, letters: Sequence[Letter]) -> set[int]:
    """The positions of the letters that no longer hold, since an invoice was paid, changed, reminded or put on hold."""
    claims = [claim for letter in letters for claim in letter.claims]
    items = {item.invoice_id: item for item in open_items.with_ids(db, [claim.invoice_id for claim in claims])}
    # With no days to wait, only what is lasting keeps an invoice from its next level.
    no_waiting = [0] * max((letter.level for letter in letters), default=0)
    debts = [item for item in items.values() if not item.is_credit]
    overdue = {each.invoice_id: each for each in levels.assess(db, debts, no_waiting, date.max)}

    def holds(claim: Claim) -> bool:
        item, now = items.get(claim.invoice_id), overdue.get(claim.invoice_id)
        if item is None or item.open != claim.open or item.direction != "outgoing":
            return False
        return now is None or not claim.level or (now.standing in levels.REMINDABLE and now.level + 1 == claim.level)

    return {index for index, letter in enumerate(letters) if not all(map(holds, letter.claims))}


async def _due_letters(project: OpenProject) -> list[Letter]:
    if (company := COMPANY.of(project)) is None:
        return []
    await follow_company(project)
    config, today = overview.config_of(project), project.clock.today()
    return await project.db.read(lambda db: _Drafter(db, company, config, today).letters())


def _exceeded(invoices: Sequence[OpenItem], credits: Sequence[OpenItem]) -> list[OpenItem]:
    """The invoices whose own credit notes exceed what is open, as when one is cancelled after a part was paid."""
    single = [credit for credit in credits if "," not in (credit.refers_to or "")]
    return [each for each in invoices if each.open < each.credited_by(single)]


class _Drafter:
    def __init__(self, db: Reader, company: Company, config: Config, today: date) -> None:
        self._db, self._company, self._config, self._today = db, company, config, today
        self._terms = wording.Terms(
            company, len(config.after_days), Decimal(config.interest), config.pay_within_days, today
        )

    def letters(self) -> list[Letter]:
        accounts: dict[tuple[str, str | None], list[OpenItem]] = defaultdict(list)
        for item in open_items.receivable(self._db):
            accounts[item.party_key, item.currency].append(item)
        late = [
            item
            for items in accounts.values()
            for item in items
            if not item.is_credit and item.overdue_after and item.overdue_after < self._today
        ]
        assessed = levels.assess(self._db, late, self._config.after_days, self._today)
        due = {each.invoice_id: each for each in assessed if each.standing in levels.REMINDABLE}
        letters: list[Letter] = []
        for items in accounts.values():
            if len(letters) < MAX_DRAFTS and (letter := self._letter(items, due)):
                letters.append(letter)
        return letters

    def _letter(self, items: Sequence[OpenItem], due: dict[str, Overdue]) -> Letter | None:
        """`items` are all that is open of one customer in one currency."""
        credits = [item for item in items if item.is_credit]
        debts = [item for item in items if item.invoice_id in due]
        if not debts or any(not credit.cleared or credit.payment_proposed for credit in credits):
            return None
        # A credit note for an open invoice that is not reminded now stays with that invoice, unless it exceeds it.
        reminded = {debt.invoice_id for debt in debts}
        others = [item for item in items if not item.is_credit and item.invoice_id not in reminded]
        ended = _exceeded(others, credits)
        others = [other for other in others if other not in ended]
        credits = [credit for credit in credits if not any(other.credited_by([credit]) for other in others)]
        taken_off = [*(each for each in ended if each.credited_by(credits)), *credits]
        unassigned = -sum((each.open for each in taken_off), _NOTHING) - sum(
            each.credited_by(credits) for each in debts
        )
        claims = []
        for debt in sorted(debts, key=lambda debt: due[debt.invoice_id].due_date):
            rest = debt.open - debt.credited_by(credits)
            taken = min(rest, max(unassigned, _NOTHING))
            unassigned -= taken
            claims.append(self._claim(debt, due[debt.invoice_id], rest - taken))
        claims += (
            Claim(each.invoice_id, each.number, each.issue_date, each.due_date, each.open, 0, _NOTHING)
            for each in taken_off
        )
        open = sum((claim.open for claim in claims), _NOTHING)
        if open <= 0:
            return None
        newest, level = debts[-1], max(claim.level for claim in claims)
        fee = self._config.fee(level) if newest.currency == "EUR" else _NOTHING
        interest = sum((claim.interest for claim in claims), _NOTHING)
        email, language = self._recipient(newest)
        letter = Letter(
            customer=newest.buyer or "",
            email=email,
            language=language,
            level=level,
            currency=newest.currency,
            claims=claims,
            open=open,
            fee=fee,
            interest=interest,
            total=open + fee + interest,
        )
        subject, text = wording.subject_and_text(letter, self._terms)
        return replace(letter, subject=subject, text=text)

    def _claim(self, item: OpenItem, overdue: Overdue, bearing_interest: Decimal) -> Claim:
        level = overdue.level + 1
        rate = self._terms.interest if level >= self._config.interest_from_level else 0
        interest = (bearing_interest * rate * overdue.days_overdue / 36_500).quantize(_NOTHING, ROUND_HALF_UP)
        return Claim(item.invoice_id, item.number, item.issue_date, overdue.due_date, item.open, level, interest)

    def _recipient(self, item: OpenItem) -> tuple[str | None, Language]:
        """What a person has set comes first, then the invoice as it was issued, and then a contact or a guess."""
        name = item.buyer or ""
        customer: Customer = store.customers(self._db, [name])[name]
        email, language = issued.recipient(self._db, item.invoice_id) or (None, None)
        if not (email := customer.email or email):
            contact = contacts.identify(self._db, Details(company=name, vat_id=item.buyer_vat_id))
            contact = contact or contacts.identify(self._db, Details(name=name))
            # An address that a robot has taken from a mail may be forged.
            email = contact.emails[0] if contact and contact.emails and "emails" in contact.entered else None
        home = self._company.address.country if self._company.address else None
        own = wording.language_of(home or self._company.vat_id or next((a.iban for a in self._company.accounts), None))
        guess = wording.language_of(item.buyer_vat_id) or self._config.language or own or "en"
        return email, customer.language or language or guess
