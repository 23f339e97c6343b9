"""A message keeps its text, arguments and advice apart, also once it has been stored."""

from datetime import date

import pytest
from msgspec import defstruct

from kitewell.core.arguments import checked
from kitewell.core.engine.masking import Mask
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, Language, Message, from_stored, joined, plural
from kitewell.core.queries import from_json, to_json
from kitewell.core.records import Record

FILES = ("{count} file", "{count:,} files")


class Polish(Language):
    def gettext(self, message):
        return {"Kept {files}.": "Zachowano {files}."}.get(message, message)

    def ngettext(self, one, many, count):
        assert (one, many) == FILES
        return "{count} plik" if count == 1 else "{count} pliki" if count < 5 else "{count} plików"


@pytest.mark.parametrize(
    ("count", "english", "polish"),
    [(1, "1 file", "1 plik"), (3, "3 files", "3 pliki"), (1205, "1,205 files", "1205 plików")],
)
def test_a_stored_plural_can_be_read_in_a_language_with_three_forms(count, english, polish):
    message = from_stored(Message("Kept {files}.", files=plural(count, *FILES)).stored())
    assert (str(message), message.sentence(Polish())) == (f"Kept {english}.", f"Zachowano {polish}.")


@pytest.mark.parametrize(
    "message",
    [
        Message("Done"),
        Message('{braces} and "quotes"'),
        Message("{{only}} braces", unused=1),
        Message('\x1e["{x}", null, {"x": 1}, ["Click", "", "settings"]]'),
        Message("Due on {day:%d.%m.%Y}: {name!r}", day=date(2027, 3, 1), name="Müller {x}"),
        Message("It failed. {why}", why=NotFound("No key.", name="a b", advice=Advice("Set it", "secret set {name}"))),
        plural(1, "One page", "{count} pages"),
        joined("a", None, Message("b"), by=", "),
    ],
)
def test_a_message_reads_back_as_it_was_stored(message):
    read = from_stored(message.stored())
    assert (str(read), read.advice(), read) == (str(message), message.advice(), message)


@pytest.mark.parametrize("text", ["Exit status 1", "", "{name}", '["a"]', "\x1e", "\x1e[1]"])
def test_any_other_text_is_taken_literally(text):
    assert str(from_stored(text)) == text


class Doubt(Record, frozen=True):
    reasons: list[Message]


def test_a_record_keeps_its_messages_through_json_and_they_read_as_english_text():
    [reason] = from_json(to_json(Doubt([plural(2, *FILES)])), Doubt).reasons
    assert isinstance(reason, str) and (reason, reason.sentence(Polish())) == ("2 files", "2 pliki")
    assert from_json(to_json(Doubt([reason])), Doubt).reasons[0].plural_text == FILES[1]


def test_only_trusted_arguments_can_hold_a_stored_message():
    sent = {"reasons": [Message("See", advice=Advice("Click", page="settings")).stored()]}
    assert checked(Doubt, sent, trusted=True)["reasons"][0].advice().page == "settings"
    assert checked(Doubt, sent)["reasons"][0].advice() is None


def test_an_argument_of_the_type_object_takes_any_value():
    assert checked(defstruct("Change", [("value", object)]), {"value": "text"}) == {"value": "text"}


def test_an_argument_that_no_text_names_is_not_stored():
    assert "Ada" not in Message("{count} found", count=2, name="Ada").stored()


def test_no_stored_part_of_a_message_holds_a_secret():
    mask, advice = Mask(['s3"cret-value']), Advice("Open it", page="keys/{key}")
    for message in (
        Message("Bad key {key!r}", key='s3"cret-value'),
        Message("Bad", key='s3"cret-value', advice=advice),
    ):
        assert "cret" not in mask.message(message).stored()
    harmless = Message("Bad key {key}", key="other")
    assert mask.message(harmless) is harmless
