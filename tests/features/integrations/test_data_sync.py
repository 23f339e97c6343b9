"""data-sync against a paged server and against files."""

from contextlib import contextmanager

import pytest

from kitewell.features.contacts import store as contacts
from kitewell.features.integrations.robots.data_sync.comparing import compare
from kitewell.features.integrations.robots.data_sync.config import Job
from kitewell.testing import Workbench
from tests.support.office import Crm
from tests.support.receiver import Receiver

THEIRS = [{"Email": f"{name}@example.com", "Name": name.title(), "Rank": 1} for name in ("ada", "bo", "cy")]
OURS = [
    {"email": "ADA@example.com", "name": "Ada"},
    {"email": "bo@example.com", "name": "Bo Berg"},
    {"email": "di@example.com", "name": "Di"},
]


@contextmanager
def syncing(crm, **config):
    robot = {"adapters": ["crm"], "config": {"adapter": "crm", "path": "people", "key": "email", **config}}
    with crm, Workbench(settings={"adapters": {"crm": {"url": crm.url}}, "robots": {"data-sync": robot}}) as bench:
        yield bench


@pytest.mark.parametrize(
    ("paging", "config"),
    [
        ("link", {}),
        ("url", {}),
        ("cursor", {"cursorParam": "page", "cursorField": "meta.after"}),
        ("total", {"pageParam": "page"}),
    ],
)
def test_the_plan_waits_and_then_makes_both_sides_the_same(paging, config):
    with syncing(crm := Crm(*THEIRS, paging=paging), **config) as bench:
        run = bench.run("data-sync", records=OURS)
        assert bench.plan(run).title == "In crm: create 1, update 1, delete 1: cy@example.com" and crm.writes == []
        assert "still waits" in bench.run("data-sync", records=OURS).summary
        assert bench.approve(run).ok and crm.writes == ["POST /people", "PATCH /people/2", "DELETE /people/3"]
        assert [person["Name"] for person in crm.people.values()] == ["Ada", "Bo Berg", "Di"]
        assert bench.run("data-sync", records=OURS).summary == "Both sides are the same"


def test_a_plan_is_refused_if_the_other_side_has_changed():
    with syncing(crm := Crm(*THEIRS)) as bench:
        for change in (lambda: crm.people[3].update(Rank=2), lambda: crm.people.update({9: {"id": 9, **OURS[2]}})):
            run = bench.run("data-sync", records=OURS)
            change()
            assert "has changed since the plan" in bench.approve(run).summary and crm.writes == []


def test_nothing_is_planned_from_an_empty_failed_or_partial_listing():
    def refusal(records=OURS, **inputs):
        run = bench.run("data-sync", records=records, **inputs)
        assert run.state == "declined" and crm.writes == []
        return run.summary

    with syncing(crm := Crm(*THEIRS)) as bench:
        assert "no records" in refusal([])
        assert "delete 3 of their 3" in refusal(OURS[2:])
        assert "Two of our records" in refusal([*OURS, OURS[0] | {"name": "Another"}])
        assert "no field 'mail'" in refusal(key="mail")
        crm.paging = "total"
        assert "gave 2 of its 3" in refusal()
        crm.paging = "cursor"
        assert "has more pages" in refusal()
        crm.paging, crm.broken_page = "link", 2
        assert "answered with 500" in refusal()
        crm.broken_page = None
        assert "delete 3" in bench.plan(bench.run("data-sync", records=OURS[2:], maxDeletes=3)).title


def test_a_file_can_be_either_side():
    file = "People\n\nE-Mail;Name\nada@example.com;Ada\nbo@example.com;Bo Berg\n;\ndi@example.com;Di\n".encode("utf-16")
    with syncing(Crm(*THEIRS)) as bench:
        run = bench.run("data-sync", documentId=bench.ingest(file, "people.csv"))
        assert bench.plan(run).title == "In crm: create 1, update 1, delete 1: cy@example.com"
    with Workbench() as bench:
        assert not bench.run("data-sync").ok
        run = bench.run("data-sync", documentId=bench.ingest(file, "people.csv"), records=THEIRS, key="email")
        assert run.summary == "Planned: create 1, update 1, delete 1" and run.produced[0].label.endswith(".csv")


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        *((1234.5, "1.234,50", True), ("12.50", 12.5, True), ("2026-03-31", "31.03.2026", True), (None, "", True)),
        ("Jörg Müller", "Jo\u0308rg\xa0Müller", True),
        *((True, "TRUE", True), ("01067", "1067", False), (1234, "1.234", False), ("2026-02-01", "01/02/2026", False)),
    ],
)
def test_only_another_value_is_a_change(ours, theirs, same):
    assert compare([{"k": 1, "v": ours}], [{"k": "1", "v": theirs}], Job(), "k").unchanged == same


@pytest.mark.parametrize(
    "about",
    [
        {"page": 1, "total_pages": 3},
        {"meta": {"current_page": 1, "last_page": 3}},
        {"pagination": {"totalItems": 30}},
        {"offset": "itr1"},
        {"success": False},
    ],
)
def test_a_listing_that_tells_of_more_or_of_a_failure_in_its_own_words_plans_nothing(about):
    with syncing(Receiver(lambda request: (200, {"data": THEIRS[:1], **about}))) as bench:
        assert bench.run("data-sync", records=OURS).state == "declined"


def test_a_file_s_values_are_sent_in_the_types_of_their_fields():
    theirs = {"email": "ada@example.com", "age": 30, "vip": True, "price": 12.5, "born": "1990-03-05", "zip": "01067"}
    table = "email;age;vip;price;born;zip\nada@example.com;30;true;12,50;5.3.1990;01067\n"
    with syncing(crm := Crm(theirs)) as bench:
        file = bench.ingest(f"{table}bo@example.com;41;false;1.234,50;31.12.1980;04109".encode(), "people.csv")
        assert bench.approve(bench.run("data-sync", documentId=file)).ok
        assert list(crm.people[2].values()) == [2, "bo@example.com", 41, False, 1234.5, "1980-12-31", "04109"]


def test_a_contact_that_they_know_by_its_second_address_is_the_same_contact():
    crm = Crm({"email": "Ada@home.example", "name": "A."}, {"email": "bo@a.example", "name": "Bo"})
    crm.people[3] = {"id": 3, "email": "bo@b.example", "name": "Bo"}
    with syncing(crm, source="contacts") as bench:
        for name, emails in {
            "Ada": ["ada@work.example", "ada@home.example"],
            "Bo": ["bo@a.example", "bo@b.example"],
        }.items():
            bench.call(contacts.save, name=name, emails=emails)
        assert bench.approve(bench.run("data-sync")).ok
        assert crm.writes == ["PATCH /people/1"]
        assert crm.people[1] == {"id": 1, "email": "Ada@home.example", "name": "Ada"}
