"""Turns a request for an invoice into an order for the robot: checked, complete, and with the next number.

Robots' workers import this module, so the reader of settings and the checks are imported only in the bridge.
"""

import hashlib

import msgspec
from msgspec.structs import replace

from kitewell.core.errors import Conflict, Invalid
from kitewell.core.field_errors import FieldError
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice
from kitewell.core.operations import operation
from kitewell.core.principals import BUILT_IN_ROBOTS, only_robot
from kitewell.core.project import OpenProject
from kitewell.core.records import Payload
from kitewell.core.robots.options import project_options
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import Invoice
from kitewell.features.invoices.settings import COMPANY
from kitewell.features.issuing import recurring, store
from kitewell.features.issuing.drafts import Draft
from kitewell.features.issuing.records import ROBOT, SENDER, Checked, IssuedInvoice, Order
from kitewell.features.issuing.robots.invoice_issue.config import Config
from kitewell.formats.invoice.values import name_key
from kitewell.formats.issuing.sale import Predecessor, Sale
from kitewell_shared.transactions import Reader

MAX_LOGO = 5 * 1024**2
_SETTINGS = Advice("See the settings", page=f"robots/{ROBOT}")


def config_of(project: OpenProject) -> Config:
    return project_options(Config, project, ROBOT)


def read_draft(given: Payload) -> Draft:
    from kitewell.core.config.reading import BrokenFile, read_value

    try:
        return read_value(_unambiguous(given), Draft, "invoice", "")
    except BrokenFile as broken:
        raise FieldError(broken.problem.key or "invoice", broken.problem.message) from None


def _unambiguous(value: object) -> object:
    """A JSON number such as 1.234 has one meaning, though the same digits have two when a person types them."""
    if isinstance(value, dict):
        return {key: _unambiguous(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_unambiguous, value))
    if isinstance(value, float | msgspec.Raw):
        digits = msgspec.json.encode(value).decode()
        return f"{digits}0" if len(digits.partition(".")[2]) == 3 else digits
    return value


def as_payload(draft: Draft) -> Payload:
    payload: Payload = msgspec.to_builtins(draft, enc_hook=str)
    return payload


def _keys(draft: Draft) -> tuple[str | None, str | None]:
    digest = hashlib.sha256(msgspec.json.encode(as_payload(draft))).hexdigest()
    return (keyed_id("issued invoice", draft.key), digest) if draft.key else (None, None)


def _issued_before(db: Reader, invoice: Payload | None, cancel: str | None) -> IssuedInvoice | None:
    """What an earlier request with the same key has issued, or the credit note that has cancelled the invoice."""
    if cancel:
        note = store.get(db, cancel).cancelled_by
        return store.get(db, note) if note else None
    key, digest = _keys(read_draft(invoice)) if invoice and invoice.get("key") else (None, None)
    if not (key and (found := store.with_key(db, key))):
        return None
    if found[1] != digest:
        raise FieldError("key", "This key was used for {number}, which had other contents.", number=found[0].number)
    return found[0]


@operation(robots=only_robot(ROBOT))
async def next_order(
    project: OpenProject, *, invoice: Payload | None = None, cancel: str | None = None, recurring: str | None = None
) -> Checked:
    """Raises an error that names each field that is wrong.

    It reads one snapshot. If another invoice is issued after that, `store.record` has the robot ask again.
    """
    from kitewell.core.editing_files import project_file
    from kitewell.features.mail.servers.account import senders

    if COMPANY.of(project) is None:
        _ = (await project_file(project)).valid  # an error in the file is the likelier cause, and this raises it
    config, can_send = config_of(project), bool(senders(project))

    def read(db: Reader) -> Checked:
        if earlier := _issued_before(db, invoice, cancel):
            return Checked(earlier=earlier)
        orders = _Orders(db, project, config)
        order = (
            orders.cancelling(cancel) if cancel else orders.due(recurring) if recurring else orders.new(invoice or {})
        )
        return Checked(replace(order, send=order.send and can_send and bool(order.sale.buyer.email)))

    return await project.db.read(read)


@operation(robots=BUILT_IN_ROBOTS)
async def logo(project: OpenProject) -> bytes | None:
    import asyncio

    def read(name: str) -> bytes:
        with open(project.paths.resolve(name), "rb") as file:
            return file.read(MAX_LOGO + 1)

    if not (name := config_of(project).logo):
        return None
    try:
        content = await asyncio.to_thread(read, name)
    except OSError as error:
        raise Invalid(
            "The logo {name} cannot be read: {why}.", name=name, why=error.strerror, advice=_SETTINGS
        ) from None
    if len(content) > MAX_LOGO:
        raise Invalid("The logo {name} is above 5 MiB.", name=name, advice=_SETTINGS)
    return content


@operation(robots=only_robot(SENDER))
async def mailbox(project: OpenProject) -> str | None:
    return config_of(project).mailbox


class _Orders:
    def __init__(self, db: Reader, project: OpenProject, config: Config) -> None:
        self._db, self._config, self._company, self._today = db, config, COMPANY.of(project), project.clock.today()

    def new(self, given: Payload) -> Order:
        from kitewell.features.issuing.composing import compose

        draft = read_draft(given)
        sale = compose(draft, self._company, self._config, self._today)
        corrects = self._corrected(draft.refers_to, sale) if draft.refers_to else None
        if draft.refers_to:
            earlier = (
                Predecessor(corrects.number or "", corrects.issue_date)
                if corrects
                else Predecessor(draft.refers_to, None)
            )
            sale = replace(sale, corrects=earlier)
        key, digest = _keys(draft)
        return replace(
            self._numbered(sale),
            key=key,
            draft_hash=digest,
            corrects=corrects and corrects.invoice_id,
            send=draft.send,
            repeats=self._for_repeating(draft, sale) if draft.repeat else None,
        )

    def due(self, recurring_id: str) -> Order:
        draft, issued = recurring.next_draft(self._db, recurring_id, self._today)
        return replace(self.new(draft), recurrence=(recurring_id, issued))

    def cancelling(self, invoice_id: str) -> Order:
        sale = store.sale_of(self._db, invoice_id)
        if sale.credit_note:
            raise Conflict("{number} is a credit note. To take it back, issue a new invoice.", number=sale.number)
        if credited := store.credited(self._db, invoice_id):
            text = "{amount} of {number} is credited already. Issue a credit note for the rest."
            raise Conflict(text, amount=credited, number=sale.number)
        day, cancelled = max(self._today, sale.issue_date), Predecessor(sale.number, sale.issue_date, cancelled=True)
        note = replace(sale, credit_note=True, corrects=cancelled, issue_date=day, due_date=day)
        was_mailed = bool(store.get(self._db, invoice_id).mail_id or store.waiting_mail(self._db, invoice_id))
        return replace(
            self._numbered(replace(note, cash_discount=None, note=None)), corrects=invoice_id, send=was_mailed
        )

    def _numbered(self, sale: Sale) -> Order:
        config, day = self._config, sale.issue_date
        series = config.series(day)
        position = max(store.last_position(self._db, series), config.used_elsewhere(day)) + 1
        if position == 1 and config.was_left_elsewhere(day):
            raise FieldError(
                "issue_date",
                "This date gives the number {number}, which your previous program may have used. Choose a later date,"
                " or set `continueAfter` to the last number of that series while you issue this invoice.",
                number=config.number(day, position),
                advice=_SETTINGS,
            )
        if self._own_invoice(number := config.number(day, position)):
            raise Invalid(
                "The next number is {number}, and you have an invoice with that number already. Set `continueAfter`"
                " in the settings of invoice-issue to the last number that you have used.",
                number=number,
                advice=_SETTINGS,
            )
        count = store.issued_count(self._db)
        return Order(sale=replace(sale, number=number), series=series, position=position, issued_before=count)

    def _own_invoice(self, number: str) -> Invoice | None:
        found = invoices.find(self._db, where={"number": number, "direction": "outgoing"}).items
        return next((invoice for invoice in reversed(found) if invoice.state != "duplicate"), None)

    def _corrected(self, number: str, note: Sale) -> Invoice | None:
        """The invoice that a credit note names. One from before Kitewell need not be stored."""
        invoice = self._own_invoice(number)
        if invoice is None:
            if self._is_in_own_series(number):
                raise FieldError("refers_to", "You have issued no invoice {number}.", number=number)
            return None
        if invoice.is_credit_note:
            raise FieldError("refers_to", "{number} is a credit note itself.", number=number)
        if name_key(invoice.buyer or note.buyer.name) != name_key(note.buyer.name) or invoice.currency != note.currency:
            text = "{number} went to {buyer} in {currency}, and so must its credit note."
            raise FieldError("refers_to", text, number=number, buyer=invoice.buyer, currency=invoice.currency)
        if invoice.gross and note.gross > (rest := invoice.gross - store.credited(self._db, invoice.invoice_id)):
            text = "The credit note is for {gross}, and only {rest} of {number} is left to credit."
            raise FieldError("lines", text, gross=note.gross, rest=rest, number=number)
        return invoice

    def _is_in_own_series(self, number: str) -> bool:
        """Whether it looks like this year's numbers, and none of those came from another program."""
        start = self._config.series(self._today).partition("{n}")[0]
        return bool(start) and number.upper().startswith(start.upper()) and not self._config.used_elsewhere(self._today)

    def _for_repeating(self, draft: Draft, first: Sale) -> Payload:
        later = as_payload(replace(draft, issue_date=None, key=""))
        later |= {"due": f"{(first.due_date - first.issue_date).days}d", "delivered": str(first.delivered)}
        if first.delivered_until:
            later["delivered_until"] = str(first.delivered_until)
        if draft.repeat_until:
            if (end := draft.repeat_until.counted_from(first.issue_date)) < first.issue_date:
                raise FieldError("repeat_until", "This is before the invoice's date, {day}.", day=first.issue_date)
            later["repeat_until"] = str(end)
        return later
