"""Scores the readers on public test files: python scripts/score.py [--corpus FOLDER] [--verbose] [KIND...]

It reads each file as `kitewell inspect` does, under a name that tells nothing, and exits with 1 if a target is missed.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2

from kitewell.core.errors import KitewellError
from kitewell.formats.inspection import inspect

Json = dict[str, Any]
KEY_FIELDS = {"number": "number", "issueDate": "issue_date", "gross": "gross"}
XML_FIELDS = KEY_FIELDS | {"typeCode": "type_code", "seller": "seller_name"}
XML_FIELDS |= {name: name for name in ("currency", "net", "tax", "due", "prepaid", "rounding")}


class Verdict(NamedTuple):
    wrong: Json
    """Each value that differs, as read and as expected."""
    review: list[str]


def files(corpus: Path, *kinds: str) -> Iterator[tuple[Path, Json]]:
    for kind in kinds:
        for name, expected in json.loads((corpus / kind / "expected.json").read_bytes()).items():
            yield corpus / kind / name, expected


def read(path: Path, part: str) -> Json:
    try:
        found: Json = inspect(path, "file" + path.suffix).get(part) or {}
    except KitewellError as error:
        return {"review": [str(error)]}
    return found


def differences(pairs: dict[str, tuple[Any, Any]]) -> Json:
    return {name: (found, expected) for name, (found, expected) in pairs.items() if found != expected}


def number(text: str | None) -> Decimal | None:
    return None if text is None else Decimal(text)


def invoice_verdict(invoice: Json, expected: Json, fields: dict[str, str]) -> Verdict:
    amounts = ("net", "tax", "gross", "due", "prepaid", "rounding")
    pairs = {ours: (invoice.get(ours), expected[theirs]) for ours, theirs in fields.items()}
    pairs |= {name: tuple(map(number, pairs[name])) for name in amounts if name in pairs}
    return Verdict(differences(pairs), invoice.get("review", []))


def e_invoice(path: Path, expected: Json, scratch: Path) -> Verdict:
    invoice = read(path, "invoice")
    verdict = invoice_verdict(invoice, expected, XML_FIELDS)
    rates = {number(share["rate"]) for share in invoice.get("vat", ())}
    pairs = {
        "lines": (len(invoice.get("lines", ())), expected["line_count"]),
        "rates": (rates, set(map(number, expected["vat_rates"]))),
    }
    return verdict._replace(wrong=verdict.wrong | differences(pairs))


def plain_pdf(path: Path, expected: Json, scratch: Path) -> Verdict:
    with closing(pypdfium2.PdfDocument(path)) as source, closing(pypdfium2.PdfDocument.new()) as pages_only:
        pages_only.import_pages(source)
        pages_only.save(scratch / "plain.pdf")
    invoice = read(scratch / "plain.pdf", "invoice")
    assert invoice.get("source") != "xml"
    return invoice_verdict(invoice, expected, KEY_FIELDS)


def scan(path: Path, expected: Json, scratch: Path) -> Verdict:
    with closing(pypdfium2.PdfDocument(path)) as source:
        first, *rest = (page.render(scale=200 / 72, grayscale=True).to_pil() for page in source)
        first.save(scratch / "scan.pdf", save_all=True, append_images=rest, resolution=200)
    return invoice_verdict(read(scratch / "scan.pdf", "invoice"), expected, KEY_FIELDS)


def sample(path: Path, expected: Json, scratch: Path) -> Verdict:
    """A value that the page does not tell, or that the labels lack, is not compared."""
    fields = KEY_FIELDS | {"currency": "currency"}
    return invoice_verdict(read(path, "invoice"), expected, {k: v for k, v in fields.items() if expected.get(v)})


def statement(path: Path, expected: Json, scratch: Path) -> Verdict:
    found = read(path, "statement")
    amounts = [amount for part in expected["statements"] for amount in part["amounts"]]
    pairs = {
        "amounts": ([number(entry["amount"]) for entry in found.get("entries", ())], list(map(number, amounts))),
        "reconciles": (found.get("reconciles"), expected["reconciles"]),
    }
    return Verdict(differences(pairs), found.get("review", []))


KINDS: dict[str, tuple[Callable[[Path, Json, Path], Verdict], tuple[str, ...], int]] = {
    "e-invoices": (e_invoice, ("einvoice-xml", "einvoice-pdf"), 100),
    "statements": (statement, ("statement",), 100),
    "plain": (plain_pdf, ("invoice-pdf", "einvoice-pdf"), 90),
    "scans": (scan, ("invoice-pdf", "einvoice-pdf"), 80),
    "samples": (sample, ("invoice-samples",), 95),
    "receipts": (sample, ("receipt",), 90),
}


def score(kind: str, corpus: Path, verbose: bool) -> bool:
    judge, folders, target = KINDS[kind]
    verdicts = []
    for path, expected in files(corpus, *folders):
        with tempfile.TemporaryDirectory() as scratch:
            verdicts.append(verdict := judge(path, expected, Path(scratch)))
        if verdict.wrong or (verbose and verdict.review):
            print(f"  {path.name}: {verdict.wrong or 'right'} {' '.join(verdict.review) or 'NOT FLAGGED'}", flush=True)
    right = sum(not verdict.wrong for verdict in verdicts)
    flagged = sum(bool(verdict.review) for verdict in verdicts)
    silent = sum(bool(verdict.wrong and not verdict.review) for verdict in verdicts)
    share = 100 * right / len(verdicts)
    print(f"{kind}: {right} of {len(verdicts)} right ({share:.0f} %, target {target} %), {flagged} flagged, ", end="")
    print(f"{sum(not (v.wrong or v.review) for v in verdicts)} right with no review, {silent} wrong without a flag")
    return share >= target and not silent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--corpus", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "corpus")
    parser.add_argument("--verbose", action="store_true", help="also list the files that are right but flagged")
    options = parser.parse_args()
    if not options.corpus.is_dir() or set(options.kinds) - KINDS.keys():
        parser.error(f"Give --corpus a folder of test files, and kinds from: {', '.join(KINDS)}.")
    met = [score(kind, options.corpus, options.verbose) for kind in options.kinds or KINDS]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
