"""Who sent an invoice and to whom, by labels and by where the names stand."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, islice
from statistics import median_high
from typing import NamedTuple

from msgspec import Struct

from kitewell.core.messages import Message
from kitewell.formats.content import Content
from kitewell.formats.invoice.accounts import read_tax_number, read_vat_id
from kitewell.formats.invoice.buyer import addressee, unlabelled_buyer
from kitewell.formats.invoice.labels import Place, neighbours, opening
from kitewell.formats.invoice.lessons import Knowledge
from kitewell.formats.invoice.names import (
    BANK,
    CONTACT,
    FIRM,
    FIRM_FIRST,
    PARTS,
    POSTCODE,
    SOLD,
    STATE,
    STREET,
    TOP_ROWS,
    as_name,
    first_name_in,
    is_among,
    is_firm,
)
from kitewell.formats.invoice.titles import TYPE_WORD
from kitewell.formats.invoice.values import name_key
from kitewell.formats.invoice.wrapped_names import LARGE, longer_name, whole_name
from kitewell.formats.pages.layout import Row, corners, fold

_DETAILS = r"(?:'s)?(?: (?:details|info|information|address|name))?"
_SELLER = re.compile(
    r"(?:verkaufer|lieferant|rechnungs(?:er|aus)?steller|aussteller|absender|von|seller|supplier|vendor|merchant|issuer"
    r"|sender|biller|contractor|(?:service )?provider|from|our(?= (?:details|info))|vendeur|fournisseur|emetteur"
    r"|prestataire|de|leverancier|verkoper|afzender|van|fornitore|mittente|cedente[a-z/ ]*|(?:datos del )?(?:proveedor"
    rf"|emisor)|vendedor|emitente|fornecedor|prestador|sprzedawca|dodavatel){_DETAILS}(?: ?:|(?=\t|$))"
    rf"|(?:{SOLD}|(?:bill|billed|billing|invoice) from|(?:billed|issued|invoiced) by|facturee? par)\b(?: ?:)?"
)
_PAYEE = re.compile(
    r"(?:(?:please )?(?:make )?(?:all )?(?:che(?:ck|que)s? )?payable to|pay to|remit(?: payment)? to|payee|beneficiary"
    r"|(?:konto / )?zahlbar an|(?:compte / )?payable a)\b(?: ?:)?"
)
_BUYER = re.compile(
    r"(?:abweichender )?(?:kaufer[a-z/]*|kunde|(?:rechnungs|waren|leistungs|zahlungs)?empfanger|an|buyer|recipient"
    r"|customer|client|(?:rechnungs|liefer)(?:adresse|anschrift)|to|attn|(?:billing|shipping|delivery)(?= [adi])"
    r"|acheteur|destinataire|adresse de [a-z]+|klant|aan|(?:factuur|aflever)adres|debiteur|(?:datos del )?cliente"
    r"|receptor|comprador|destinatario|intestatario|cessionario[a-z/ ]*|spett(?:\.le|abile)|nabywca|odberatel"
    rf"|zahlbar durch|payable (?:by|par)){_DETAILS}(?: ?:|(?=\t|$))"
    r"|(?:(?:bill|billed|billing|invoiced?|issued|sold|ship|shipped|deliver) to|(?:invoice|prepared) for(?= ?:|\t|$)"
    r"|rechnung an|factur(?:ee?|er|ar|ado) a|factuur aan)\b(?: address)?(?: ?:)?"
)
_SENDER = re.compile(
    r"(?:rechnungs|aussteller|absender|von|(?:bill[a-z]* |invoice )?from|issue|sender|our|emetteur|de\b|afz|van|mitt"
    r"|emis)"
)
_SLIP = re.compile(r"(?:payment|remittance) (?:advice|slip|stub|coupon)\b")
_FACT = re.compile(r"[a-z .-]*(?:number|nummer|date|datum|\bn[or]\.?):?")
_DELIVERY = re.compile(r"liefer|waren|ship|deliver|livraison|aflever")
_IN_A_SENTENCE = re.compile(
    r"\b(?:von|from|van|(?i:lieferant|supplier|vendor|seller|firma):?) (?:der )?([A-ZÄÖÜ].{2,60})"
)
_STREET_AND_TOWN = re.compile(r"[^\d,]+ \d+[a-z]?(?:,| ?[·•|-]) \d{4,5} \w")
"""As a letterhead has it. The address in an envelope's window has a line for each."""
_SPREAD_ADDRESS = re.compile(r"\t[·•●|]|\t[^\t\d]+ \d+\t\d{4}")
_HOLDER = re.compile(
    r"(?:kontoinhaber(?:in)?|account (?:holder|name)|titulaire|t\.n\.v\.?|ten name van)[: \t]+([^\t,\n]+)"
)
_DEPARTMENT = re.compile(r"headquarters|office|billing|accounts?\b|support|team|zentrale|buchhaltung|street|stra[sß]")
_IN_AMERICA = re.compile(r", [a-z]{2},? \d{5}(?:-\d{4})?$")
"""There the sender stands at the top left. In Europe, that is often the place of the envelope's window."""
_WINDOW = 0.11
"""The share of a page's height above an envelope's window."""
_DOMAIN = re.compile(r"(?:@|www\.|//)([a-z0-9-]{4,})\.")
_CLOSING = re.compile(r"gru[sß]+e|regards|sincerely|cordialement|salutations|groet|inhaber|t\.n\.v|ten name|titulaire")


class Parties(NamedTuple):
    seller: str | None = None
    doubt: Message | None = None
    buyer: str | None = None
    vat_id: str | None = None
    tax_number: str | None = None
    seller_label: str | None = None
    """A label that calls the seller the supplier, and not merely the sender."""
    buyer_lines: str | None = None
    """The buyer with the line above it, since a long name can begin there."""


class _Sign(NamedTuple):
    """Evidence that a name is the sender's or, with negative points, that it is not."""

    name: str | None
    reason: str
    points: float


def read_parties(content: Content, known: Knowledge) -> Parties:
    rows, folded_text = _outer_pages(content.rows), content.folded
    ours, payees = list[tuple[str, list[Place]]](), [block for _, block in _blocks(rows, _PAYEE)]
    for label, block in _blocks(rows, _BUYER):
        if block and label.rstrip(" :") == "to" and _is_on_a_payment_slip(rows, block[0]):
            payees.append(block)
        else:
            ours.append((label, block))
    billed = [block for label, block in ours if not _DELIVERY.search(label)]
    sellers = [(label, first_name_in(block)) for label, block in _blocks(rows, _SELLER)]
    vat_id = read_vat_id(rows, [cell for _, block in ours for cell in block])
    signs = [
        _Sign(known.vat_ids_owner, "known VAT id", 6),
        *(_Sign(name, "labelled", 6) for _, name in sellers),
        *(_Sign(first_name_in(block[:2]), "payee", 3.5) for block in payees),
        *(_Sign(first_name_in(block), "buyer" if block in billed else "delivery", -6) for _, block in ours),
        *_in_sentences(rows[:10]),
        *_by_position(content, rows, [cell for block in billed for cell in block]),
    ]
    seller, doubt = _chosen(_candidates(signs, folded_text, known))
    if seller and not doubt and name_key(seller) not in known.suppliers and (longer := longer_name(rows, seller)):
        doubt = Message("The supplier can be {name} or {other}.", name=seller, other=longer.rstrip("."))
    buyers = (block for label, block in ours if block in billed and not label.startswith("zahlungs"))  # not the payee
    buyer = next(filter(None, map(addressee, buyers)), None)
    if buyer is None and seller and not doubt:
        buyer = unlabelled_buyer(rows, seller, [cell for _, block in ours for cell in block])
    labels = (label for label, name in sellers if name_key(name or "") == name_key(seller or "?"))
    return Parties(
        seller=seller,
        doubt=doubt,
        buyer=buyer.name if buyer else None,
        vat_id=vat_id,
        tax_number=read_tax_number(folded_text),
        seller_label=next((label for label in labels if not _SENDER.match(label)), None),
        buyer_lines=buyer.lines if buyer else None,
    )


def possible_names(rows: Sequence[Row]) -> list[str]:
    rows = _outer_pages(rows)
    return [place.text for _, place, _, _ in _names(rows, sum(row.page == rows[0].page for row in rows))][:200]


def _is_on_a_payment_slip(rows: Sequence[Row], place: Place) -> bool:
    """The buyer tears such a slip off and sends it back, so it is addressed to the seller."""
    index = rows.index(place.row)
    return index > 8 and any(_SLIP.match(row.folded) for row in rows[index - 5 : index])


def _outer_pages(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.page in (rows[0].page, rows[-1].page)][:400]


class _Candidate(Struct):
    name: str
    reasons: dict[str, float] = {}

    @property
    def points(self) -> float:
        return sum(self.reasons.values())


def _candidates(signs: list[_Sign], folded_text: str, known: Knowledge) -> list[_Candidate]:
    """One candidate for all the spellings of each name, the likeliest first."""
    found: dict[str, _Candidate] = {}
    for name, reason, points in signs:
        if name and (key := name_key(name)):
            candidate = found.setdefault(key, _Candidate(name))
            candidate.reasons[reason] = points
            if name != candidate.name and is_firm(name) and not is_firm(candidate.name):
                candidate.name = name
    domains = [domain.replace("-", "").upper() for domain in _DOMAIN.findall(folded_text)[:20]]
    own, suppliers = set(map(name_key, known.own_names)), set(known.suppliers)
    holders = set(map(name_key, _HOLDER.findall(folded_text)[:5]))
    for key, candidate in found.items():
        if key in holders:
            candidate.reasons["account holder"] = 2
        if len(key) > 3 and any(key in domain or domain in key for domain in domains):
            candidate.reasons["domain"] = 2
        if key in suppliers - own:
            candidate.reasons["known supplier"] = 4
        if key not in own and own & found.keys():  # most invoices come in, but ours with a customer's name must not
            candidate.reasons["the other party"] = 0.5
    _join_short_names(found)
    return sorted(found.values(), key=lambda candidate: -candidate.points)


def _join_short_names(found: dict[str, _Candidate]) -> None:
    """Count a logo such as `ORBIT` or `ODS` for the one full name that it shortens, `Orbit Data Systems Ltd`."""
    for key, short in list(found.items()):
        fuller = [
            other
            for other in found.values()
            if other is not short
            and (is_firm(other.name) or not _DEPARTMENT.search(fold(other.name)))
            and other.points >= 0
            and _shortens(key, other.name)
        ]
        if len(fuller) == 1 and short.points > 0 and not is_firm(short.name) and "labelled" not in short.reasons:
            fuller[0].reasons = found.pop(key).reasons | fuller[0].reasons


def _shortens(key: str, name: str) -> bool:
    words = [name_key(word) for word in re.sub(r"(?i)^the | (?:und|and)\b", "", name).split()]
    return len(key) > 2 and (key in accumulate(words) or "".join(word[:1] for word in words).startswith(key))


def _chosen(ranked: list[_Candidate]) -> tuple[str | None, Message | None]:
    """The supplier, and a reason for doubting that choice if there is one."""
    if not ranked or ranked[0].points < 2:
        return None, Message("The supplier is unknown: no name on the page is clearly the sender's.")
    best, *others = ranked
    if others and best.points - others[0].points < 1.5 and not _is_a_part_of(others[0].name, best.name):
        return best.name, Message(
            "The supplier can be {name} or {other}.", name=best.name, other=others[0].name.rstrip(".")
        )
    # The first firm on a page may be ours: below a logo, or in the envelope's window beside the sender.
    alone = all("delivery" in other.reasons for other in others)
    beside = any("further right" in other.reasons and other.points > 0 for other in others)
    has_only_its_place = best.reasons.keys() - {"in the window"} == {"firm", "first"}
    below_a_logo = best.reasons.keys() == {"firm", "first", "in the window", "contact"}
    if best.points < 3 or ((alone or beside) and has_only_its_place) or (alone and below_a_logo):
        return best.name, Message("It is not clear that {name} is the supplier.", name=best.name)
    return best.name, None


def _is_a_part_of(name: str, firm: str) -> bool:
    """Whether a name is a short form of a firm's, or that of a department, as `Orbit Billing` is of `Orbit Ltd`."""
    key, firms_key = name_key(name), name_key(firm)
    return firms_key.startswith(key) or (key.startswith(firms_key) and is_firm(firm) and not is_firm(name))


def _in_sentences(rows: Sequence[Row]) -> Iterator[_Sign]:
    for row in rows:
        if (said := _IN_A_SENTENCE.search(row.text)) and is_firm(said[1]):
            yield _Sign(as_name(said[1]), "labelled", 4)


def _blocks(rows: Sequence[Row], label: re.Pattern[str]) -> Iterator[tuple[str, list[Place]]]:
    """Each such label with the cells that follow it: the rest of its own, or the one beside it, and those below."""
    for index, place, match in opening(rows, label):
        row, start = place.row, place.end + 1
        if start < len(row.text) and (place.after.strip() or (place.text[-1] == ":" and row.text[-1] != ":")):
            beside = Place(row, start, row.cell_at(start)[1])
            under = next(neighbours(rows, index, place, 1, 2), None)
            if place.after.strip() or under is None or under.text.endswith(":"):
                place = beside
        elif start < len(row.text) and _is_in_a_list_of_facts(rows, index, place):
            place = Place(row, *row.cell_at(start))
        block = [place] if place.start == start else []
        for cell in islice(neighbours(rows, index, place, 1, 2.4, 0 if block else 4), 9):
            if _is_a_label(cell.folded):
                break
            block.append(cell)
            if cell.folded.startswith("name") and cell.end < len(cell.row.text):
                block.append(Place(cell.row, *cell.row.cell_at(cell.end + 1)))
        yield match[0], block


def _is_in_a_list_of_facts(rows: Sequence[Row], index: int, label: Place) -> bool:
    """Whether a label with no colon has a name beside it, and below it the label of a number or a date."""
    under = next(neighbours(rows, index, label, 1, 2), None)
    beside = label.row.text[slice(*label.row.cell_at(label.end + 1))]
    return bool(under and _FACT.fullmatch(under.folded) and as_name(beside))


def _by_position(content: Content, rows: Sequence[Row], buyers_cells: list[Place]) -> Iterator[_Sign]:
    first = [row for row in rows if row.page == rows[0].page]
    usual, topmost, first_ends = median_high([row.height for row in first] or [1]), True, math.inf
    highest: tuple[str, int] | None = None
    for index, place, firm, rest in _names(rows, len(first)):
        row = place.row
        at_top, at_foot = index < min(TOP_ROWS, len(first)), _is_at_foot(rows, index)
        below = [cell.folded for cell in islice(neighbours(rows, index, place, 1, 2.2, 3.5 if index < 3 else 0), 6)]
        one_line = _begins_an_address(place, firm, rest)
        addressed = not place.before and (any(map(POSTCODE.search, below[:4])) or any(map(STREET.search, below[:2])))
        if addressed and not firm:  # a trade or a contact can stand between a name and its street
            addressed = bool(re.search(r"\d", " ".join(below[:2]))) and not _follows_a_name(rows, index, place)
        large = at_top and index < 6 and row.words_in(place.start, place.end)[0].height > LARGE * usual
        reachable = not place.before and any(map(CONTACT.search, below[:2])) and not _follows_a_name(rows, index, place)
        if not (firm or one_line or addressed or large or (reachable and at_top)):
            continue
        name = whole_name(rows, index, place, usual)
        on_picture = corners(content.sheets[row.page], row.words_in(place.start, place.end)[0])
        x, y = on_picture[0] if on_picture else (1, 1)
        heads_a_block = (firm or addressed) and at_top and not place.before and len(below) > 1
        signs = {
            "sender's line": (3, one_line),
            "footer": (2, at_foot and (firm or addressed)),
            "letterhead": (2, large),
            "first": (2, topmost and index < 4),
            "not the buyer's block": (2, heads_a_block and buyers_cells and not is_among(place, buyers_cells)),
            "further right": (0, heads_a_block and index < 10 and row.reach(place.start, place.end)[0] > first_ends),
            "in the window": (0, index == 0 and x < 0.3 and 1.3 * _WINDOW < y < 0.3),
            "address in one line": (1, addressed and _STREET_AND_TOWN.match(below[0])),
            "left in America": (1, topmost and heads_a_block and x < 0.3 and any(map(_IN_AMERICA.search, below))),
            "beside the heading": (1, topmost and index < 3 and y < _WINDOW and _is_beside_the_heading(rows, index)),
            "contact": (1.5, (addressed or reachable) and any(map(CONTACT.search, below))),
            "signature": (2, _CLOSING.search(place.before + (rows[index - 1].folded if index else ""))),
        }
        yield _Sign(name, "firm", 1 if firm or is_firm(name) else 0)
        yield from (_Sign(name, reason, points) for reason, (points, holds) in signs.items() if holds)
        if highest and heads_a_block and addressed and index > highest[1] + 2 and y > _WINDOW:
            yield _Sign(highest[0], "above the window", 1.5)
        if topmost:
            highest = (name, index) if y < _WINDOW and addressed else None
            topmost, first_ends = False, row.reach(place.start, place.end)[1]


def _names(rows: Sequence[Row], on_first_page: int) -> Iterator[tuple[int, Place, bool, list[str]]]:
    """Possible names, each with its row's index, whether it has a legal form, and the parts of the row after it."""
    has_a_town = cache(lambda index: bool(POSTCODE.search(rows[index].folded)))
    for index, row in enumerate(rows):
        at_an_edge = index < min(TOP_ROWS, on_first_page) or _is_at_foot(rows, index)
        near_an_address = at_an_edge and (index < 12 or any(map(has_a_town, range(index, min(index + 9, len(rows))))))
        if not (near_an_address or FIRM.search(row.folded) or FIRM_FIRST.search(row.text)):
            continue
        parts = [part for part in PARTS.split(row.text) if part.strip()]
        for number, part in enumerate(parts):
            if not (name := as_name(part)) or BANK.search(fold(name)):
                continue
            start, firm = row.text.find(name), is_firm(name)
            place = Place(row, start, start + len(name))
            is_label = place.after.startswith(":") or _is_a_label(place.folded)
            if not is_label and (firm or (at_an_edge and not STATE.match(place.after))):  # a state follows a town
                yield index, place, firm, parts[number + 1 :]


def _is_a_label(folded: str) -> bool:
    return bool(_BUYER.match(folded) or _SELLER.match(folded) or _PAYEE.match(folded))


def _is_beside_the_heading(rows: Sequence[Row], index: int) -> bool:
    """Whether the invoice's title or facts begin at this height. An address for an envelope stands apart from them."""
    beside = (row.folded.partition("\t")[2] for row in rows[index : index + 2])
    return any(TYPE_WORD.search(cells) or "dat" in cells for cells in beside)


def _is_at_foot(rows: Sequence[Row], index: int) -> bool:
    return index > 8 and (index + 7 >= len(rows) or rows[index + 7].page != rows[index].page)


def _begins_an_address(name: Place, firm: bool, rest: list[str]) -> bool:
    """Whether the name begins an address on a single line, as above an envelope's window."""
    goes_on = name.after.strip() or _SPREAD_ADDRESS.match(name.row.text, name.end)
    has_a_street = len(rest) > 1 and not rest[0].isdigit()  # unlike `Stuttgart, 70173, DE`
    return bool((firm or has_a_street) and goes_on and not name.before and POSTCODE.search(fold(" ".join(rest[:3]))))


def _follows_a_name(rows: Sequence[Row], index: int, place: Place) -> bool:
    over = next(neighbours(rows, index, place, -1, 1.5), None)
    return bool(over and not _is_a_label(over.folded) and as_name(over.text))
