"""The settings of mail-accept."""

import re
from typing import Annotated

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Options, hint
from kitewell.formats.mail.heading import typed_addresses


def _sender_patterns(entries: list[str]) -> list[str]:
    patterns = []
    for entry in typed_addresses(entries):
        if not re.fullmatch(r"[^@]+@[^@/:]+|@?[^@/:]*[.*][^@/:]*", entry):
            raise BadValue("{entry!r} is not an address, a domain like example.com, or a pattern with *.", entry=entry)
        patterns.append(entry if "@" in entry[1:] else f"*@{entry.removeprefix('@')}")
    return patterns


class Config(Options, frozen=True):
    allow_from: Annotated[
        list[str], _sender_patterns, hint("Addresses, domains or patterns with *. Empty allows every sender")
    ] = []
