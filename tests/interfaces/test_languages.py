"""The console in other languages: the choice of one, what follows it, and texts that were never marked."""

from datetime import date
from decimal import Decimal

import pytest

from kitewell.core.engine import journal
from kitewell.core.languages import language, preferred, speaking
from kitewell.core.messages import Message, from_stored
from kitewell.formats.amounts import parse_amount
from kitewell.formats.wording import day, money
from kitewell.interfaces.console.rendering import _templates
from tests.support.processes import write


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("de-AT,de;q=0.9,en;q=0.8", "de"),
        ("fr-FR, ja;q=0.5, RU;q=0.7", "ru"),
        ("en-US,en;q=0.9,de;q=0.8", "en"),
        ("de;q=0, fr", "en"),
        ("den, *;q=x", "en"),
        ("", "en"),
    ],
)
def test_the_browsers_best_language_is_taken(header, code):
    assert preferred(header) == code


@pytest.mark.parametrize(
    ("code", "written"),
    [
        ("en", "1\u202f234.50\xa0EUR / 3 Mar 2026 / 12,000"),
        ("de", "1.234,50\xa0EUR / 03.03.2026 / 12.000"),
        ("ja", "1,234.50\xa0EUR / 2026/03/03 / 12,000"),
        ("ru", "1\xa0234,50\xa0EUR / 3 мар. 2026\u202fг. / 12\xa0000"),
    ],
)
def test_a_stored_message_writes_amounts_and_days_as_its_reader_does(code, written):
    amount = money(Decimal("1234.50"), "EUR")
    message = Message("{amount} / {day} / {count:,}", amount=amount, day=day(date(2026, 3, 3)), count=12000)
    assert from_stored(message.stored()).sentence(language(code)) == written


@pytest.mark.parametrize("typed", ["1.234,50", "1\xa0234,50 ₽", "1,234.50", "１，２３４．５０円"])
def test_an_amount_is_taken_as_each_language_types_it(typed):
    assert parse_amount(typed) == Decimal("1234.50")


def test_a_users_text_is_not_translated_although_the_catalogue_has_it():
    german = language("de")
    assert Message("Invoices").sentence(german) == "Rechnungen"
    assert from_stored("Invoices").sentence(german) == "Invoices"
    assert Message("{name}", name="Invoices").sentence(german) == "Invoices"


def test_arguments_of_a_templates_text_stay_escaped():
    source = '{{ _("{a} < {b}", a=typed, b=tag | safe) }} {{ rich("<b>{a}</b>", a=typed) }} {{ _("{a}", a=typed) }}'
    with speaking("de"):
        shown = _templates().from_string(source).render(typed="<i>{b}", tag="<hr>")
    assert shown == "&lt;i&gt;{b} &lt; <hr> <b>&lt;i&gt;{b}</b> &lt;i&gt;{b}"


async def test_a_runs_short_summary_is_translated(rest, project):
    write(project.paths.folder / "workflows/job.yaml", "steps: [{run: 'true'}]")
    run = journal.get_run(project.db.quick, (await rest("POST", "/runs", {"id": "job"})).json["runId"])
    assert (
        run.summary == "Done" and run.explanation.sentence(language("de")) == language("de").gettext("Done") != "Done"
    )
