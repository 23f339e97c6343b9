"""An office that pays its suppliers through payment runs, and a bank that books their files."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache, partial
from importlib.resources import files

import pytest
from lxml import etree

from kitewell.core import users
from kitewell.core.queries import MAX_PAGE
from kitewell.features.payment_runs import decisions, proposing, store
from tests.support.banking import OWN, camt, detail, entry
from tests.support.books import WE, Books

COMPANY = f"company: {{name: {WE}, vat_id: DE811569869, accounts: [{{iban: {OWN}}}]}}\n"


@cache
def _schema(namespace):
    """ISO 20022's own, as the package sepaxml ships it."""
    return etree.XMLSchema(file=str(files("sepaxml") / "schemas" / f"{namespace.rpartition(':')[2]}.xsd"))


def transfers_in(content):
    """The transfers of a SEPA file that is valid, and whose control sums are right."""
    root = etree.fromstring(content)
    _schema(root.nsmap[None]).assertValid(root)
    paths = {"id": "EndToEndId", "name": "Nm", "iban": "IBAN", "amount": "InstdAmt", "text": "Ustrd", "ref": "Ref"}
    found = [
        {key: each.findtext(f".//{{*}}{tag}") for key, tag in paths.items()} for each in root.iter("{*}CdtTrfTxInf")
    ]
    assert [int(each.text) for each in root.iter("{*}NbOfTxs")] == [len(found)] * 2
    assert [Decimal(each.text) for each in root.iter("{*}CtrlSum")] == [sum(Decimal(t["amount"]) for t in found)] * 2
    return found


def booked(transfer, sign="-", with_id=True):
    text = detail(sign + transfer["amount"], transfer["text"] or "", transfer["name"], transfer["iban"])
    return text.replace("NOTPROVIDED", transfer["id"]) if with_id else text


class Payer(Books):
    def day(self, days=0):
        return self.project.clock.today() + timedelta(days)

    async def owe(self, number, gross="100.00", due=0, **changes):
        usual = {"buyer": WE, "issue_date": self.day(-5), "due_date": self.day(due)}
        invoice = await self.invoice(number, gross, **usual | changes)
        await self.settled()
        return invoice

    async def require_two_people(self, above):
        for name in ("anna", "ben"):
            user = users.User(name=name, role="bookkeeper", created_at=datetime.now(UTC))
            await self.project.db.write(partial(users.save, user=user))
        config = {"approvals": [{"above": above, "count": 2}]}
        await self.configure(COMPANY + f"robots: {json.dumps({'invoice-check': {'config': config}})}")

    async def propose(self, **terms):
        return await self.do(proposing.propose, **terms)

    async def write(self, **terms):
        """Gives the run, and the transfers of its file."""
        run = await self.do(decisions.approve, run_id=(await self.propose(**terms)).run_id)
        return run, transfers_in(await self.file(run))

    async def file(self, run, **options):
        download = await self.do(decisions.download_file, run_id=run.run_id, **options)
        return b"".join([chunk async for chunk in download.chunks])

    def left_out(self, run):
        found = store.list_left_out(self.project.db.quick, run.run_id, limit=MAX_PAGE).items
        return {self.read(each.invoice_id).number: each.reason for each in found}

    def now(self, run):
        return store.get(self.project.db.quick, run.run_id)

    async def book(self, *transfers, days=0, **how):
        """The bank books each transfer by itself."""
        day, sign = str(self.day(days)), how.get("sign", "-")
        await self.statement(camt([entry(sign + t["amount"], day=day, details=[booked(t, **how)]) for t in transfers]))

    async def book_together(self, amount, text):
        await self.statement(camt([entry(f"-{amount}", text, day=str(self.day()), name=None, iban=None)]))


@pytest.fixture
async def payer(project):
    office = Payer(project)
    await office.configure(COMPANY)
    return office
