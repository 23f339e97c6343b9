"""Writes a sale as a Cross Industry Invoice by EN 16931: the XML in a ZUGFeRD PDF, or an XRechnung.

The keys are the standard's numbers for business terms (BT) and groups (BG), as the library factur-x takes them.
"""

from decimal import Decimal

from facturx import generate_cii_xml

from kitewell.formats.issuing.sale import UNITS, Item, NoVat, Party, RateTotal, Sale
from kitewell.formats.issuing.wording import Wording

_EN_16931 = b"urn:cen.eu:en16931:2017"
_XRECHNUNG = _EN_16931 + b"#compliant#urn:xeinkauf.de:kosit:xrechnung_3.0"
_BILLING_PROCESS = "urn:fdc:peppol.eu:2017:poacc:billing:01:1.0"
_NOT_STATED = "-"
"""For the fields that XRechnung demands, and that tax law does not."""
_CATEGORIES: dict[NoVat | None, tuple[str, str | None]] = {
    "reverse-charge": ("AE", "VATEX-EU-AE"),
    "eu-goods": ("K", "VATEX-EU-IC"),
    "export": ("G", "VATEX-EU-G"),
    "exempt": ("E", None),
    "small-business": ("E", None),
    "zero-rated": ("Z", None),
}
"""The VAT category of UNTDID 5305, and the code of the exemption."""
_SEPA_TRANSFER, _ANY_MEANS = "58", "1"
_DISCOUNT = "95"
_ONE = "C62"

Terms = dict[str, object]


def write_cii(sale: Sale) -> bytes:
    words, is_xrechnung = Wording(sale), sale.format == "xrechnung"
    by_transfer = sale.iban and not sale.credit_note
    terms: Terms = {
        "BT-1": sale.number,
        "BT-2": sale.issue_date,
        "BT-3": "381" if sale.credit_note else "380",
        "BT-5": sale.currency,
        "BT-9": None if sale.credit_note else sale.due_date,
        "BT-10": sale.buyer_reference or (_NOT_STATED if is_xrechnung else None),
        "BT-13": sale.order,
        "BT-20": _payment_terms(sale, words),
        "BT-23": _BILLING_PROCESS if is_xrechnung else None,
        "BT-72": sale.delivered_until or sale.delivered,
        "BT-73": sale.delivered_until and sale.delivered,
        "BT-74": sale.delivered_until,
        "BT-81": _SEPA_TRANSFER if by_transfer else _ANY_MEANS,
        "BT-83": sale.number,
        "BT-84": by_transfer and sale.iban,
        "BT-85": by_transfer and sale.seller.name,
        "BT-86": by_transfer and sale.bic,
        "BT-106": f"{sale.items_total:f}",
        "BT-107": f"{sale.discount:f}" if sale.discount else None,
        "BT-109": f"{sale.net:f}",
        "BT-110": f"{sale.tax:f}",
        "BT-112": f"{sale.gross:f}",
        "BT-115": f"{sale.gross:f}",
        "BG-1": [{"BT-22": note} for note in (words.correction, sale.note) if note],
        "BG-3": sale.corrects and [_given({"BT-25": sale.corrects.number, "BT-26": sale.corrects.issue_date})],
        "BG-4": _seller(sale),
        "BG-7": _party(sale.buyer),
        "BG-13": _address(sale.buyer) if sale.no_vat == "eu-goods" else None,
        "BG-20": [_discount(sale, total, words) for total in sale.rates if total.discount],
        "BG-23": [_breakdown(sale, total, words) for total in sale.rates],
        "BG-25": [_line(sale, number, item, words) for number, item in enumerate(sale.items, 1)],
    }
    # The library's check of the business rules would call a server.
    xml: bytes = generate_cii_xml(_given(terms), level="en16931", check_xsd=True, check_schematron=False)
    return xml.replace(_EN_16931, _XRECHNUNG, 1) if is_xrechnung else xml


def _given(terms: Terms) -> Terms:
    return {key: value for key, value in terms.items() if value}


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _payment_terms(sale: Sale, words: Wording) -> str:
    """A cash discount is also stated in the line that XRechnung defines for it."""
    if early := sale.cash_discount:
        return f"{words.terms}\n#SKONTO#TAGE={early.days}#PROZENT={early.percent:.2f}#\n"
    return words.terms


def _address(party: Party) -> Terms:
    place = {"addr_l1": party.street, "postcode": party.postcode, "city": party.city, "country_code": party.country}
    return _given({"name": party.name, **place})


def _party(party: Party) -> Terms:
    terms: Terms = {
        "vat_identifier": party.vat_id,
        "einvoicing_addr": party.email,
        "einvoicing_addr_schemeid": party.email and "EM",
        "contacts": party.contact and [{"name": party.contact}],
    }
    return _address(party) | _given(terms)


def _seller(sale: Sale) -> Terms:
    seller = sale.seller
    contact: Terms = {"name": seller.contact, "phone": seller.phone, "email": seller.email}
    if sale.format == "xrechnung":
        contact |= {"name": seller.contact or seller.name, "phone": seller.phone or _NOT_STATED}
    terms: Terms = {
        "tax_identifier": seller.tax_number,
        # The standard wants some identifier, and does not count a tax number as one.
        "identifiers": None if seller.vat_id else {None: seller.tax_number},
        "legal_info": seller.legal,
        "contacts": [_given(contact)] if any(contact.values()) else None,
    }
    return _party(seller) | _given(terms)


def _category(sale: Sale, rate: Decimal) -> str:
    return "S" if rate else _CATEGORIES[sale.no_vat][0]


def _breakdown(sale: Sale, total: RateTotal, words: Wording) -> Terms:
    category = _category(sale, total.rate)
    terms: Terms = {
        "BT-116": f"{total.net:f}",
        "BT-117": f"{total.tax:f}",
        "BT-118": category,
        "BT-119": _plain(total.rate),
    }
    if category not in ("S", "Z"):
        terms |= {"BT-120": words.no_vat, "BT-121": _CATEGORIES[sale.no_vat][1]}
    return _given(terms)


def _allowance(amount: Decimal, words: Wording) -> Terms:
    return {"amount": f"{amount:f}", "reason": words("discount"), "reason_code": _DISCOUNT}


def _discount(sale: Sale, total: RateTotal, words: Wording) -> Terms:
    vat = {"vat_category_code": _category(sale, total.rate), "vat_rate": _plain(total.rate)}
    return _allowance(total.discount, words) | vat


def _line(sale: Sale, number: int, item: Item, words: Wording) -> Terms:
    return _given(
        {
            "BT-126": str(number),
            "BT-129": _plain(item.quantity),
            "BT-130": UNITS[item.unit] if item.unit else _ONE,
            "BT-131": f"{item.net:f}",
            "BT-146": _plain(item.price),
            "BT-151": _category(sale, item.rate),
            "BT-152": _plain(item.rate),
            "BT-153": item.text,
            "BT-154": item.description,
            "BG-27": [_allowance(item.discount.amount, words)] if item.discount.amount else None,
        }
    )
