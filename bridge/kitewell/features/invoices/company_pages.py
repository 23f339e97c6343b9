"""The form for `company` in project.yaml."""

import re
from collections.abc import Mapping

import msgspec
from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.editing import Keys
from kitewell.core.config.fields import Field
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.features.invoices.settings import COMPANY, Company
from kitewell.interfaces.console.forms import Form, below
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit

_FIELDS = [
    Field("name", "Name", "As it stands on invoices to you", required=True),
    Field("vat_id", "VAT ID", "Such as DE811569869"),
    Field("also", "Other names", "Trade names and former names, one on each line", "lines", box="prose"),
    Field("tax_number", "Tax number", "Your invoices need it if you have no VAT ID"),
    Field("email", "Mail address"),
    Field("phone", "Phone"),
    Field("contact", "Contact person", "For questions about your invoices"),
    Field("address.street", "Street"),
    Field("address.postcode", "Postcode"),
    Field("address.city", "City"),
    Field("address.country", "Country", "Two letters, such as DE"),
    Field("accounts", "Bank accounts", "An IBAN on each line. Its BIC can follow after a comma", "lines", box="code"),
    Field("legal", "Foot of your invoices", "Such as the commercial register and the managing directors", box="prose"),
    Field("small_business", "Small business under § 19 UStG, which charges and deducts no VAT", kind="switch"),
]
_ACCOUNT = re.compile(r"(?P<iban>.*?)(?:(?:\s*[,;]\s*|\s+(?=[A-Za-z]{6}\w{2,5}$))(?P<bic>[^,;]*))?")


def _form(company: Company | None) -> Form:
    if company is None:
        return Form(_FIELDS, {})
    accounts = [", ".join(filter(None, (account.iban, account.bic))) for account in company.accounts]
    return Form(_FIELDS, msgspec.structs.asdict(company) | {"accounts": accounts})


def _changes(company: Company | None, given: Mapping[str, str]) -> dict[Keys, object]:
    changed = _form(company).changes(given)
    if isinstance(lines := changed.get(("accounts",)), list):
        changed["accounts",] = [_account(str(line)) for line in lines]
    return below(("company",), changed)


def _account(line: str) -> dict[str, str]:
    parts = _ACCOUNT.fullmatch(line)
    return {name: text for name, text in parts.groupdict().items() if text} if parts else {"iban": line}


async def show_company(visit: Visit) -> web.Response:
    file = await visit.call(files.project_file)
    return await visit.page("company.html", file=file, form=_form(COMPANY.of(file)))


async def save_company(visit: Visit) -> web.Response:
    company = COMPANY.within((await visit.call(files.project_file)).valid)
    with _form(company).naming_fields(r"company\."):
        await visit.change(PROJECT_FILE, _changes(company, visit.given))
    return visit.done("Saved.")


PAGES = [
    PageRoute("GET", "settings/company", show_company),
    PageRoute("POST", "settings/company", save_company),
]
