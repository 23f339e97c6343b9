"""The approvals that an invoice needs before it is cleared, by the `approvals` in invoice-check's config.

An approval holds for the values that it showed. The amount that picks the rule is the highest that the invoice has
ever had, so that no correction takes it below a limit.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

import msgspec

from kitewell.core import approvals, history
from kitewell.core.approvals import Approval
from kitewell.core.change import Change
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.reading import BrokenFile, read_value
from kitewell.core.errors import Invalid
from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Message
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.quorum import Quorum, seats_of
from kitewell.core.records import Payload
from kitewell.core.robots.config import config_key
from kitewell.features.invoices import decisions, store
from kitewell.features.invoices.records import SET_ASIDE, Invoice
from kitewell.features.invoices.robots.invoice_check.config import Config, Rule
from kitewell.formats.invoice.values import InvoiceValues
from kitewell_shared.transactions import Reader

KIND, ROBOT = "invoice", "invoice-check"
OTHER_PAYEES = ExtensionPoint[Callable[[Reader, str], str | None]]("invoice_payees")
"""Gives the name and the account that an invoice's money goes to, if that is not the one that it states."""
_SHOWN = ("seller", "number", "issueDate", "dueDate", "gross", "payable", "currency", "iban", "paymentReference")
_NOT_APPROVED = ("doubts", "evidence", "learned", "source")
"""They say how the values were read, and are no part of them."""


def missing(db: Reader, project: Project, invoice: Invoice) -> Quorum | None:
    """Whose approval the invoice needs, unless it has that for its present values."""
    if not (rules := rules_of(project)):
        return None
    earlier = approvals.about(db, invoice.invoice_id)
    if invoice.direction == "outgoing" and not (earlier or _parties_were_corrected(db, invoice)):
        return None
    amounts = [*_amounts(invoice), *_amounts(store.as_read(db, invoice.invoice_id))]
    for each in earlier:
        amounts += [
            (Decimal(each.details.get(name) or 0), each.details.get("currency")) for name in ("gross", "payable")
        ]
    applying = [rule for amount, currency in amounts for rule in _applying(rules, amount, currency)]
    if not applying:
        return None
    quorum = max(applying, key=lambda rule: (rule.amount, rule.count)).quorum
    approved = earlier and earlier[0].state == "approved" and is_for(db, earlier[0], invoice)
    return None if approved and invoice.state != "rejected" else quorum


def _parties_were_corrected(db: Reader, invoice: Invoice) -> bool:
    corrections = (each for each in history.of_all(db, [invoice.invoice_id]) if each.action == "corrected")
    return any(each.details.keys() & {"direction", "seller", "buyer"} for each in corrections)


def rules_of(project: Project) -> list[Rule]:
    """Raises if the config is wrong, since a misspelt rule must not let an invoice through."""
    if not may_have_rules(project):
        return []
    return read_value(project.settings.robots[ROBOT].config, Config, PROJECT_FILE, config_key(ROBOT)).approvals


def may_have_rules(project: Project) -> bool:
    entry = project.settings.robots.get(ROBOT)
    return bool(entry and entry.config.keys() - {"approvalLimit"})


def _amounts(values: InvoiceValues) -> list[tuple[Decimal, str | None]]:
    return [
        (values.sign * amount, values.currency) for amount in (values.gross, values.due, values.computed_due) if amount
    ]


def _applying(rules: list[Rule], amount: Decimal, currency: str | None) -> list[Rule]:
    """Currencies are never converted, so all rules apply to an amount in one for which there is none."""
    if own := [rule for rule in rules if currency in (None, rule.currency)]:
        return [rule for rule in own if amount > rule.amount]
    return rules if amount > 0 else []


def waiting(db: Reader, invoice_id: str) -> Approval | None:
    return next((each for each in approvals.about(db, invoice_id) if each.state == "waiting"), None)


def hold(change: Change, invoice: Invoice) -> bool:
    """Keep an invoice in review, and ask for its approval, if it lacks one. It is given in its former state."""
    invoice_id = invoice.invoice_id
    if not (quorum := missing(change.tx, change.project, invoice)):
        _withdraw(change, invoice_id)
        return False
    _ask(change, invoice, quorum)
    reasons = [reason for reason in store.get(change.tx, invoice_id).review if reason != quorum.wording]
    store.update(change, invoice_id, new_version=False, state="review", review=to_json([*reasons, quorum.wording]))
    return True


def confirm(change: Change, invoice: Invoice, quorum: Quorum) -> None:
    """Count a confirmation as its person's approval. From someone whose yes does not count, it only asks for one."""
    asked_before = waiting(change.tx, invoice.invoice_id)
    approval = _in_review(change, invoice, quorum)
    seats = seats_of(change.tx, change.actor, change.project.clock.today())
    if asked_before or not quorum.needs_people or quorum.free_seat(seats, approval.votes):
        _approve(change, approval, None)


def decide(change: Change, approval: Approval, yes: bool, note: str | None, edits: Payload) -> str:
    """Take a person's decision on an invoice's approval. If the rule has changed since, it goes to a new approval."""
    invoice = store.get(change.tx, approval.subject or "")
    if not yes:
        approvals.decide(change, approval, "rejected", note)
        decisions.enter(change, invoice, "rejected")
        return approval.approval_id
    if edits.keys() - {"bookAgain"}:
        raise Invalid("An invoice cannot be edited while it is approved. Correct it, and it asks again.")
    decisions.require_confirmable(change.tx, invoice, edits.get("bookAgain") in (True, "true"))
    if quorum := missing(change.tx, change.project, invoice):
        approval = _in_review(change, invoice, quorum)
    _approve(change, approval, note)
    return approval.approval_id


def follow(change: Change, invoice_id: str) -> None:
    """Withdraw what was asked about other values, and take back a clearing that now lacks an approval.

    The latter happens when an invoice gets another payee, or turns out not to be the company's own.
    """
    approval = waiting(change.tx, invoice_id)
    if not (approval or may_have_rules(change.project)):
        return
    invoice = store.get(change.tx, invoice_id)
    if approval and (invoice.state in SET_ASIDE or not is_for(change.tx, approval, invoice)):
        _withdraw(change, invoice_id)
    is_due = (invoice.cleared and not invoice.paid_on) or (invoice.state == "review" and approval)
    with suppress(BrokenFile):  # the check of each invoice fails with that problem
        if is_due and not waiting(change.tx, invoice_id) and missing(change.tx, change.project, invoice):
            decisions.enter(change, invoice, "review")


def _in_review(change: Change, invoice: Invoice, quorum: Quorum) -> Approval:
    approval = waiting(change.tx, invoice.invoice_id)
    if not (approval and approval.quorum == quorum and invoice.state == "review"):
        decisions.enter(change, invoice, "review")
    return _ask(change, invoice, quorum)


def _approve(change: Change, approval: Approval, note: str | None) -> None:
    invoice_id = approval.subject or ""
    complete = approvals.vote(change, approval, note)
    change.note("invoice", invoice_id, "approved", {"approvalId": approval.approval_id})
    if complete:
        approvals.decide(change, approval, "approved", note)
        invoice = store.get(change.tx, invoice_id)
        reasons = [reason for reason in invoice.review if reason != approval.quorum.wording]
        store.update(change, invoice_id, new_version=False, review=to_json(reasons))
        decisions.clear(change, invoice)


def _ask(change: Change, invoice: Invoice, quorum: Quorum) -> Approval:
    """The approval that waits for the invoice's present values. It is asked for now, unless it was already."""
    if (
        (approval := waiting(change.tx, invoice.invoice_id))
        and is_for(change.tx, approval, invoice)
        and approval.quorum == quorum
    ):
        return approval
    _withdraw(change, invoice.invoice_id)
    values = msgspec.to_builtins(msgspec.structs.replace(invoice, lines=[]), enc_hook=str)
    details = {
        "invoiceId": invoice.invoice_id,
        **{name: values[name] for name in _SHOWN},
        "values": _digest(change.tx, invoice),
    }
    details["paidTo"] = other_payee(change.tx, invoice.invoice_id)
    title = Message("Approve {invoice}", invoice=invoice.outline)
    return approvals.get(change.tx, approvals.ask(change, KIND, title, details, quorum, invoice.invoice_id, ROBOT))


def _withdraw(change: Change, invoice_id: str) -> None:
    if approval := waiting(change.tx, invoice_id):
        approvals.decide(change, approval, "withdrawn")


def is_for(db: Reader, approval: Approval, invoice: Invoice) -> bool:
    return approval.details.get("values") == _digest(db, invoice)


def other_payee(db: Reader, invoice_id: str) -> str | None:
    return next(filter(None, (payee_of(db, invoice_id) for payee_of in OTHER_PAYEES)), None)


def _digest(db: Reader, invoice: Invoice) -> str:
    """Empty values are left out, so that a field which a later release adds changes nothing."""
    names = (name for name in InvoiceValues.__struct_fields__ if name not in _NOT_APPROVED)
    values = {name: value for name in names if (value := getattr(invoice, name))}
    return hashlib.sha256(to_json([values, other_payee(db, invoice.invoice_id)]).encode()).hexdigest()[:32]
