"""A model proposes values for what is in doubt, and only those that stand on the page are taken."""

import json
from datetime import date
from decimal import Decimal

import pytest
from aiohttp import web

from kitewell.features.invoices.records import invoice_id
from tests.support.banking import office  # noqa: F401
from tests.support.invoices import letter
from tests.support.processes import write

# ruff: noqa: F811

UNCLEAR = """Nordlicht GmbH

Rechnung

Zeichen   QX-4471/B
erstellt am Montag, 09.03.2026, geliefert am 02.03.2026

Leistung   100,00
Obendrauf   19,00
Macht   119,00
Pfand im Umlauf   500,00
"""


@pytest.fixture
async def captured(office, device, aiohttp_server):
    async def complete(request):
        captured.prompts.append(await request.json())
        return web.json_response({"choices": [{"message": {"content": captured.answer}}]}, status=captured.status)

    async def captured(text, answer, status=200, model="local"):
        captured.answer, captured.status = answer if isinstance(answer, str) else json.dumps(answer), status
        await office.configure(json.dumps({"robots": {"invoice-capture": {"config": {"model": model}}}}))
        document = await office.document(text.encode(), "a.txt")
        captured.run = await office.run("invoice-capture", documentId=document)
        return office.read(invoice_id(document))

    captured.prompts, app = [], web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    url = str((await aiohttp_server(app)).make_url("/v1"))
    write(device.home.device_file, json.dumps({"grace": "0s", "models": {"local": {"url": url, "model": "m"}}}))
    await device.refresh()
    return captured


async def test_values_on_the_page_are_taken_and_the_invoice_waits_for_review(captured):
    answer = {"number": "qx-4471/b", "issueDate": "2026-03-09", "gross": 119, "net": "100.00", "tax": "19.00"}
    invoice = await captured(UNCLEAR, f"<think>{{hm}}</think>```json\n{json.dumps(answer | {'iban': 'DE1'})}\n```")
    assert (invoice.number, invoice.issue_date, invoice.gross) == ("QX-4471/B", date(2026, 3, 9), Decimal("119.00"))
    assert (invoice.state, invoice.iban) == ("review", None)
    assert any("The model proposes the total 119.00" in reason for reason in invoice.review)


async def test_values_that_the_page_lacks_are_not_taken(captured):
    invoice = await captured(UNCLEAR, {"number": "4471", "issueDate": "2026-03-10", "gross": "191.00", "seller": "Süd"})
    assert not any("model" in reason for reason in invoice.review) and len(captured.prompts) == 1


async def test_the_model_gets_no_invoice_that_is_clear_and_none_unless_it_is_named(captured):
    await captured(letter(), {})
    await captured(UNCLEAR, {}, model=None)
    assert captured.prompts == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"answer": "Sorry"}, "no JSON"),
        ({"answer": {}, "status": 500}, "500"),
        ({"answer": {}, "model": "x"}, "no model"),
    ],
)
async def test_an_invoice_is_recorded_although_the_model_fails(captured, options, cause):
    assert (await captured(UNCLEAR, **options)).state == "review" and cause in captured.run.summary
