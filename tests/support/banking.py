"""Bank statements of our own making, and an office with invoices to match and export."""

from datetime import date
from decimal import Decimal
from io import BytesIO
from xml.sax.saxutils import escape

import pytest

from kitewell.core import principals
from kitewell.core.calling import Caller, call
from kitewell.features.documents import store as documents
from kitewell.features.invoices import decisions
from kitewell.features.invoices import store as invoices
from kitewell.features.runs import operations as runs
from kitewell.formats.invoice.values import InvoiceValues
from kitewell.sdk.invoices import invoice_id
from tests.support.waiting import soon

OWN = "DE89370400440532013000"
NORDLICHT = "DE02120300000000202051"
OTHER = "DE02500105170137075030"


def _amount(amount):
    return f'<Amt Ccy="EUR">{amount.lstrip("-")}</Amt><CdtDbtInd>{"DBIT" if "-" in amount else "CRDT"}</CdtDbtInd>'


def detail(amount, reference, name="Nordlicht GmbH", iban=NORDLICHT, version=8):
    def party(role, name, iban):
        named = f"<Nm>{escape(name)}</Nm>" if name else ""
        account = f"<{role}Acct><Id><IBAN>{iban}</IBAN></Id></{role}Acct>" if iban else ""
        return f"<{role}>{f'<Pty>{named}</Pty>' if version > 6 else named}</{role}>{account}"

    sides = [("We", OWN), (name, iban)][:: 1 if "-" in amount else -1]
    share = _amount(amount) if version > 2 else f"<AmtDtls><TxAmt>{_amount(amount).split('<Cdt')[0]}</TxAmt></AmtDtls>"
    return (
        f"<TxDtls><Refs><EndToEndId>NOTPROVIDED</EndToEndId></Refs>{share}<RltdPties>{party('Dbtr', *sides[0])}"
        f"{party('Cdtr', *sides[1])}</RltdPties><RmtInf><Ustrd>{escape(reference)}</Ustrd></RmtInf></TxDtls>"
    )


def entry(amount, reference="", day="2026-03-09", status="BOOK", details=None, extra="", version=8, **party):
    return (
        f"<Ntry>{_amount(amount)}{extra}<Sts>{f'<Cd>{status}</Cd>' if version > 6 else status}</Sts>"
        f"<BookgDt><Dt>{day}</Dt></BookgDt><NtryDtls>"
        f"{''.join(details or [detail(amount, reference, version=version, **party)])}</NtryDtls></Ntry>"
    )


def camt(entries, opening=None, closing=None, version=8, kind="053", account=OWN):
    root, report = ("BkToCstmrStmt", "Stmt") if kind == "053" else ("BkToCstmrAcctRpt", "Rpt")
    balances = "".join(
        f"<Bal><Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp>{_amount(amount)}</Bal>"
        for code, amount in (("OPBD", opening), ("CLBD", closing))
        if amount
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.{kind}.001.'
        f'{version:02}"><{root}><{report}><Acct><Id><IBAN>{account}</IBAN></Id></Acct>{balances}\n'
        + "\n".join(entries)
        + f"</{report}></{root}></Document>"
    ).encode()


def values(number="RE-2026-0042", gross="1428.00", **changes):
    gross = Decimal(gross)
    net = (gross / Decimal("1.19")).quantize(Decimal("0.01"))
    usual = {"seller": "Nordlicht GmbH", "iban": NORDLICHT, "issue_date": date(2026, 3, 5), "currency": "EUR"}
    return InvoiceValues(**{"number": number, "gross": gross, "net": net, "tax": gross - net, **usual, **changes})


class Office:
    """Documents come in unannounced, so that only the robots under test run."""

    def __init__(self, project):
        self.project = project
        self.folder = project.paths.folder

    async def configure(self, text):
        (self.folder / "project.yaml").write_text(text, "utf-8")
        await self.project.refresh()

    async def document(self, content, name):
        draft = self.project.blobs.draft()
        draft.write(content)
        self.project.blobs.keep([draft])
        arrival = documents.Arrival.of(draft, name, "test")
        receipt = await self.project.engine.commit("owner", lambda change: documents.receive(change, arrival, False))
        return receipt.document_id

    async def invoice(self, number="RE-2026-0042", gross="1428.00", state="checked", content=None, **changes):
        read = values(number, gross, **changes)
        document = await self.document(content or f"%PDF-1.4 {read} {state}".encode(), "scan.pdf")

        def store(change):
            decisions.record(change, invoice_id=invoice_id(document), values=read, document_id=document)
            change.events.clear()
            decisions.judge(change, invoice_id=invoice_id(document), version=None, state=state)

        await self.project.engine.commit("owner", store)
        return invoice_id(document)

    async def run(self, robot, **inputs):
        run = await runs.start_run(self.project, "owner", id=robot, inputs=inputs, wait=60)
        await self.settled()
        return run

    async def do(self, operation, **arguments):
        result = await call(Caller(principals.owner(), project=self.project), operation, arguments)
        await self.settled()
        return result

    async def statement(self, content, **inputs):
        return await self.run("statement-import", documentId=await self.document(content, "statement"), **inputs)

    async def settled(self):
        await soon(lambda: not self.sql("SELECT 1 FROM agent_runs WHERE finished_at IS NULL"))
        assert self.sql("SELECT summary FROM agent_runs WHERE state = 'failed'") == []

    def sql(self, query):
        return [tuple(row) for row in self.project.db.quick.execute(query)]

    def read(self, invoice):
        return invoices.get(self.project.db.quick, invoice_id=invoice)

    def open_tasks(self):
        return [title for (title,) in self.sql("SELECT title FROM tasks WHERE state = 'open'")]


@pytest.fixture
def office(project):
    return Office(project)


def printed(text):
    """A statement as a PDF. `|` separates the columns, of which the third and later ones are aligned to the right."""
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(content := BytesIO())
    for page in text.split("\f"):
        canvas.setFont("Helvetica", 9)
        for number, line in enumerate(page.split("\n")):
            for cell, x in zip(line.split("|"), (40, 230 if number < 2 else 110, 420, 490, 560), strict=False):
                (canvas.drawRightString if x > 400 else canvas.drawString)(x, 800 - 12 * number, cell)
        canvas.showPage()
    canvas.save()
    return content.getvalue()
