"""A company that writes invoices, and a draft of each kind that it can write."""

import json

OWN = "DE89370400440532013000"
COMPANY = {
    "name": "Beispiel GmbH",
    "vat_id": "DE811569869",
    "email": "office@example.com",
    "phone": "+49 711 5550100",
    "address": {"street": "Marktplatz 3", "postcode": "70173", "city": "Stuttgart", "country": "DE"},
    "accounts": [{"iban": OWN, "bic": "COBADEFFXXX"}],
}
SENDER = {key: COMPANY[key] for key in ("email", "address", "accounts")}
SMALL_BUSINESS = {**COMPANY, "vat_id": None, "tax_number": "99/815/08152", "small_business": True}


def party(name="Olsen Handel GmbH", country="DE", postcode="20095", city="Hamburg", **more):
    address = {"street": "Kai 2", "postcode": postcode, "city": city, "country": country}
    return {"name": name, "email": "ap@example.org", "address": address, **more}


def line(price="80.05", vat=19, **more):
    return {"text": "Wartung", "quantity": 3, "price": price, "vat": vat, **more}


def draft(**changes):
    """Over 285.78, unless it is changed."""
    return {"buyer": party(), "lines": [line()], **changes}


def settings(company=COMPANY, **robots):
    """The text of project.yaml. `invoice_issue={…}` is that robot's config."""
    configs = {name.replace("_", "-"): {"config": config} for name, config in robots.items()}
    return json.dumps({"company": company, "robots": configs}, indent=2)


FRENCH = party("Dupont SARL", "FR", "75001", "Paris", vat_id="FR40303265045")
UNTAXED = [line(vat=None)]
VARIANTS = {
    "plain": (draft(), "240.15", "45.63", ["S"]),
    "two rates": (draft(lines=[line(), line("9.95", 7)]), "270.00", "47.72", ["S", "S"]),
    "half a cent rounds up": (draft(lines=[line("0.50", quantity=3)]), "1.50", "0.29", ["S"]),
    "fractions": (draft(lines=[line("0,1234", quantity="1.250,5", unit="kWh")]), "154.31", "29.32", ["S"]),
    "discounts": (
        draft(lines=[line(discount="10%"), line("9.95", 7, discount="1.85")], discount="10.01"),
        "234.12",
        "41.26",
        ["S", "S"],
    ),
    "a negative line": (draft(lines=[line(), line("-10")]), "210.15", "39.93", ["S"]),
    "cash discount": (draft(cash_discount={"percent": "2,5", "days": 7}), "240.15", "45.63", ["S"]),
    "a period": (
        draft(delivered="1.2.2026", delivered_until="28.2.2026", order="B-17", note="Danke & <bis bald>"),
        "240.15",
        "45.63",
        ["S"],
    ),
    "reverse charge": (draft(buyer=FRENCH, no_vat="reverse-charge", lines=UNTAXED), "240.15", "0.00", ["AE"]),
    "construction": (
        draft(buyer=party(vat_id="DE136695976"), no_vat="reverse-charge", lines=UNTAXED),
        "240.15",
        "0.00",
        ["AE"],
    ),
    "eu goods": (draft(buyer=FRENCH, no_vat="eu-goods", lines=UNTAXED, discount="5%"), "228.14", "0.00", ["K"]),
    "export": (
        draft(buyer=party("Ünal AG", "CH", "8001", "Zürich"), no_vat="export", lines=UNTAXED, currency="chf"),
        "240.15",
        "0.00",
        ["G"],
    ),
    "partly exempt": (
        draft(no_vat="exempt", exemption="Steuerfrei nach § 4 Nr. 21 UStG.", lines=[line(), line("100", 0)]),
        "540.15",
        "45.63",
        ["S", "E"],
    ),
    "zero-rated": (draft(no_vat="zero-rated", lines=UNTAXED), "240.15", "0.00", ["Z"]),
    "small business": (draft(lines=UNTAXED), "240.15", "0.00", ["E"]),
    "credit note": (draft(type="credit-note", refers_to="ALT-17"), "240.15", "45.63", ["S"]),
    "several pages": (draft(lines=[line("1.00", description="Eins\nZwei {nb}")] * 30), "90.00", "17.10", ["S"]),
}
"""Each with its net amount, its VAT and its VAT categories, worked out beforehand."""
