"""The settings of crm-lead."""

from typing import Annotated

from msgspec import Meta, field

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Names, Options, hint
from kitewell.formats.mail.heading import typed_addresses


def _addresses(entries: list[str]) -> list[str]:
    addresses = typed_addresses(entries)
    for address in addresses:
        if "@" not in address[1:-1]:
            raise BadValue("{address!r} is not a mail address. Write it like sales@example.com.", address=address)
    return addresses


class Config(Options, frozen=True):
    to: Annotated[list[str], _addresses, hint("A mail to one of these addresses is an enquiry")] = []
    words: Annotated[Names, hint("A mail with one of these in its subject is an enquiry")] = field(
        default_factory=lambda: ["anfrage", "enquiry", "inquiry", "request for quot", "quote request"]
    )
    assignee: Annotated[str | None, hint("Who gets the follow-up task")] = None
    follow_up_days: Annotated[int, Meta(ge=0, le=365), hint("Days until the follow-up task is due")] = 2
