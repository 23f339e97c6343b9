"""Reads the tax adviser's package, and holds its batches to DATEV's description of the format."""

import csv
import re
from collections import defaultdict
from decimal import Decimal
from io import StringIO

_FIELDS = {
    0: r"\d{1,10},\d\d",
    1: "[SH]",
    2: "[A-Z]{3}",
    6: r"\d{1,9}",
    7: r"\d{1,9}",
    8: r"\d{0,4}",
    9: r"(0[1-9]|[12]\d|3[01])(0[1-9]|1[0-2])",
    10: r"[A-Za-z0-9$&%*+/-]{0,36}",
    13: ".{0,60}",
}
"""Amount, side, currency, the two accounts, tax key, day, Belegfeld 1 and text."""


def table(content, encoding="utf-8-sig"):
    return list(csv.reader(StringIO(content.decode(encoding), newline=""), delimiter=";"))


def bookings(files, only="EXTF_"):
    """Each as its signed amount, its account, its contra account, its key and its Belegfeld 1."""
    found = []
    for header, names, *rows in (table(content, "cp1252") for name, content in files.items() if name.startswith(only)):
        assert (header[:5], len(header), len(names)) == (["EXTF", "700", "21", "Buchungsstapel", "13"], 31, 125)
        for row in rows:
            assert len(row) == 125 and all(re.fullmatch(form, row[index]) for index, form in _FIELDS.items()), row
            assert row[0] != "0,00" and header[14] <= header[14][:4] + row[9][2:] + row[9][:2] <= header[15]
            found.append((("" if row[1] == "S" else "-") + row[0].replace(",", "."), *row[6:9], row[10]))
    return found


def balances(*packages):
    """What each account comes to, gross, once these packages are imported. Debit is positive."""
    sums = defaultdict(Decimal)
    for amount, account, contra, *_ in (booking for files in packages for booking in bookings(files)):
        sums[int(account)] += Decimal(amount)
        sums[int(contra)] -= Decimal(amount)
    return {account: str(total) for account, total in sums.items() if total}


def rows_of(files, start):
    """The rows of the package's one table whose name begins so, without the headings."""
    (content,) = [content for name, content in files.items() if name.startswith(start)]
    return table(content)[1:]
