"""Countries by their two letters of ISO 3166, with their English names."""

from importlib.resources import files

from stdnum.eu.vat import MEMBER_STATES

_TABLE = files("tzdata").joinpath("zoneinfo", "iso3166.tab").read_text("utf-8")
COUNTRIES = dict(line.split("\t") for line in _TABLE.splitlines() if not line.startswith("#"))
COUNTRIES["GB"] = "United Kingdom"  # the table has "Britain (UK)"
EU = frozenset(code.upper() for code in MEMBER_STATES) - {"XI"}
