"""A mail's header as a record, and mail addresses. The bridge uses these without parsing any mail."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from kitewell.core.messages import Message
from kitewell.core.records import Record

_ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~.-]{1,64}@[\w-]+(?:\.[\w-]+)*")
_ENTRY = re.compile(r'(?:"[^"]*"|[^,;\n])+')

AutomaticCode = Literal["delivery_report", "empty_return_path", "marked", "list", "no_reply_sender"]
_AUTOMATIC_REASONS: dict[AutomaticCode, Message] = {
    "delivery_report": Message("it is a delivery report"),
    "empty_return_path": Message("its return path is empty"),
    "marked": Message("it is marked as automatic"),
    "list": Message("it comes from a list"),
    "no_reply_sender": Message("its sender takes no replies"),
}


class Heading(Record, frozen=True, kw_only=True):
    subject: str | None = None
    sender: str | None = None
    """The address alone, as all addresses here are."""
    sender_name: str | None = None
    reply_to: str | None = None
    recipients: list[str] = []
    """To and Cc."""
    sent_at: datetime | None = None
    message_id: str | None = None
    """With its angle brackets."""
    references: list[str] = []
    """The ids of the mails before it in its thread, oldest first."""
    automatic_code: AutomaticCode | None = None
    """Why the mail seems to be automatic, so that nobody would read a reply."""


def automatic_reason(code: AutomaticCode) -> Message:
    """Explain to a person why a mail counts as automatic."""
    return _AUTOMATIC_REASONS[code]


def is_address(text: str) -> bool:
    """Whether this is one plain address, with nothing in it that a header could read as more."""
    return len(text) <= 254 and "=?" not in text and bool(_ADDRESS.fullmatch(text))


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text).strip()


def typed_addresses(lines: Iterable[str]) -> list[str]:
    """Split text into lower-case addresses without display names. They are not validated."""
    addresses: list[str] = []
    for entry in (entry for line in lines for entry in _ENTRY.findall(line.lower())):
        addresses += re.findall(r"<\s*([^<>\s]+)\s*>", entry) or entry.split()
    return [address.strip("\"'").removeprefix("mailto:") for address in addresses]
