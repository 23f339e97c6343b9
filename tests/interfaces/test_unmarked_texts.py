"""Walks the console in the pseudo-language, where each text that was marked for translation is in brackets."""

import re
from typing import get_args

from lxml import html

from kitewell.core.config.inputs import InputType
from kitewell_shared.senders import SCHEMES
from tests.support.console import Client, furnish

SPOKEN = (
    "//text()[not(ancestor::pre | ancestor::code | ancestor::textarea | ancestor::time | ancestor::*[@class='code']"
    " | ancestor::button[@lang])] | //@aria-label | //@placeholder | //@alt | //@data-confirm | //@data-empty"
)
THE_SAME_IN_EACH_LANGUAGE = {"kitewell", "english", "deutsch", "iban", "bic", "eur", "crm", "kb", "utc", "json"}
THE_SAME_IN_EACH_LANGUAGE |= {*SCHEMES, *get_args(InputType), "hex", "zugferd pdf", "xrechnung"}
WORDS = re.compile(r"[a-z]{2,}(?: [a-z]+)*")


def unmarked(page, data):
    """The words outside brackets that are no user's data."""
    text = "\n".join(html.fromstring(page).xpath(SPOKEN))
    while (shorter := re.sub(r"[⟦⟪][^⟦⟪⟧⟫]*[⟧⟫]", "\n", text)) != text:
        text = shorter
    text = re.sub(
        r"⟦.*…|\S*:\w\S*|\S*[\d_/@]\S*|\S+\.\w\S*|\w+…", "\n", text.lower()
    )  # names, addresses and what was cut short
    return {
        each for each in set(WORDS.findall(text.replace("eur ", ""))) - THE_SAME_IN_EACH_LANGUAGE if each not in data
    }


def data_of(bridge):
    """What the project's files and its database hold, without the messages that Kitewell has stored."""
    tables = [name for (name,) in bridge.sql("SELECT name FROM sqlite_master WHERE type = 'table'")]
    values = {value for table in tables for row in bridge.sql(f"SELECT * FROM {table}") for value in row}
    files = [path.read_text("utf-8") for path in bridge.folder.rglob("*.yaml")]
    return "\n".join(
        [
            *files,
            *(robot["id"] for robot in bridge.get("/agents")),
            *(each for each in values if isinstance(each, str) and "\x1e" not in each),
        ]
    ).lower()


def test_the_walk_finds_a_text_that_was_never_marked():
    page = "<p>⟦Paid to <b>⟦the firm⟧</b>⟧ Ada <button aria-label='Close it'>⟦Close⟧ again</button></p>"
    assert unmarked(page, "ada") == {"close it", "again"}


def test_every_text_on_every_page_is_marked(bridge):
    furnish(bridge.start())
    client = Client(bridge)
    client.cookie += "; kitewell-language=pseudo"
    replies, data, found = client.crawl(each_kind=3), data_of(bridge), {}
    assert {path: reply.status for path, reply in replies.items() if reply.status != 200} == {}
    pages = {path: reply.body.decode() for path, reply in replies.items() if b"\xe2\x9f" in reply.body[:100_000]}
    assert len(pages) > 60
    for path, page in pages.items():
        found |= dict.fromkeys(unmarked(page, data), path)
        found |= dict.fromkeys(re.findall("⟪[^⟫]*⟫", page), path)
    assert found == {}, "\n".join(f"{path}: {text}" for text, path in found.items())
