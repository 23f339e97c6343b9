"""Expressions compare, combine and give defaults. They can only read data, and a misspelt name is an error."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kitewell.core.engine import expression_functions
from kitewell.core.engine.expressions import Condition, is_true
from kitewell.core.engine.templates import fill, references
from kitewell.core.errors import BadValue, KitewellError
from kitewell.formats.exact_json import as_text, decode

DATA = {
    "event": decode(
        """{"ref": "refs/heads/main", "total": 19.90, "amount": "2000.00", "items": [{"n": 1}, {"n": 2.50}],
        "keys": "own", "body": null, "draft": false, "headers": {"x-github-event": "push"}, "og:title": "T",
        "a.b": 3, "labels": [{"name": "bug"}, {"name": "ui"}], "version": "1.10", "zero": 0.00, "2fa": true}"""
    ),
    "inputs": {"deploy": "false", "Price (EUR)": "5", "Age > 18": "yes", "Q1/2026": "q", "Owner's dog": "Rex"},
    "steps": {
        "step-1": {"ok": True, "output": "  12"},
        "list": {"ok": False, "output": '[{"id": 7, "state": "open"}, {"id": 8, "state": "done"}]'},
        "huge": {"output": KitewellError("was too large to keep.")},
    },
    "run": {"id": "r1"},
}
scope = DATA.__getitem__


@pytest.mark.parametrize(
    "condition",
    [
        "event.ref == 'refs/heads/main'",
        '${event.ref == "refs/heads/main"}',
        "${event.ref} == 'refs/heads/main'",
        "${{ event.ref != 'x' }}",
        "steps.step-1.ok and not steps.list.ok",
        "event.headers.x-github-event in ['push', 'release']",
        "steps.step-1.output > 9 and steps.step-1.output == 12 and steps.step-1.output > '9'",
        "event.total == 19.9 and 19 < event.total <= 20 and event.amount == 2000",
        "event.version != '1.1'",
        "not inputs.deploy and inputs.deploy == false and not event.zero",
        "not (inputs.deploy and true) and not (inputs.deploy or event.draft)",
        "(inputs.deploy and true) == false",
        "event.items.1.n == 2.5 and event.items[-1].n * 2 == 5 and event.keys == 'own' and event.2fa",
        "event.ref is like 'refs/heads/*' and event.ref is not like(['*/tags/*', 'x'])",
        "'bug' in event.labels | map(attribute='name')",
        "steps.list.output | length == 2 and steps.list.output != []",
        "event.no.such is not defined and event.ref is defined and event.body == null",
        "event.missing is defined and event.missing > 1 or true",
        "'main' in event.ref and 'ref' in event and 'x' not in event.body",
        "0.1 + 0.2 == 0.3",
        "event.ref == 'refs/heads/main'\n  and true\n",
        "True",
    ],
)
def test_a_true_condition(condition):
    assert is_true(Condition.parse(condition), scope)
    assert not is_true(f"not ({condition})", scope)


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("${event.missing.deep | default('none')}", "none"),
        ("${event.body | default('empty')} ${event.draft | default(true)}", "empty false"),
        ("${event.missing | default({})}", "{}"),
        ("${'live' if event.ref is like '*main' else 'test'}", "live"),
        ("${event.total * 3} ${event.total + 0.1} ${(10 / 3) | round(2) + event.items.0.n}", "59.70 20.00 4.33"),
        ("${event.items | map(attribute='n') | sum}", "3.50"),
        ("${event.ref | split('/') | last | upper}-${event.ref[:4]}", "MAIN-refs"),
        ("${steps.list.output | selectattr('state', '==', 'open') | map(attribute='id')}", "[7]"),
        ("${event['a.b']}${event.ref | replace('refs/heads/', '}')}", "3}main"),
        ("${run.id ~ ':' ~ event.total}", "r1:19.90"),
        ("${event.body or 'nothing'}", "nothing"),
        ("${event.og:title} ${inputs.Price (EUR)} ${inputs.Q1/2026} ${inputs.Age > 18}", "T 5 q yes"),
        ("${inputs.Owner's dog} and ${inputs.Owner's dog}", "Rex and Rex"),
        (
            "${HOME} ${A:-${run.id}} ${item} ${index + 1} ${{ event.ref }}",
            "${HOME} ${A:-r1} ${item} ${index + 1} ${{ event.ref }}",
        ),
    ],
)
def test_a_template_is_filled(template, text):
    assert as_text(fill(template, scope)) == text


@given(
    st.text(" -+*/|:=<>!?~'\"()%,&#$aé1", min_size=1, max_size=8) | st.sampled_from(["x or 1", "a if 1", "n in EUR"])
)
def test_any_heading_of_a_column_still_works_as_a_plain_reference(rest):
    name = f"a{rest}".rstrip()
    assert fill(f"<${{inputs.{name}}}>", {"inputs": {name: "value"}}.__getitem__) == "<value>"


def test_a_loop_has_its_item():
    in_loop = {**DATA, "item": {"id": 4}, "index": 1}.__getitem__
    assert fill("${item.id} ${index + 1} ${event.labels[index].name}", in_loop) == "4 2 ui"
    assert Condition.parse("item.id > 1").names_item and not Condition.parse("event.item").names_item
    assert list(references("for item in a; do echo ${item} ${inputs.x | lower}")) == [("inputs", "x")]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("event.ref == main", "put it in quotes"),
        ("event.ref == refs/heads/main", "put it in quotes"),
        ("evnt.ref", "Did you mean 'event'"),
        ("event.a && event.b", "Write `and`"),
        ("!event.a", "Write `not`"),
        ("event.a = 1", "Write `==`"),
        ("'${event.ref}' == 'main'", "between quotes"),
        ("event.ref.startswith('x')", "is like"),
        ("event.ref | lowr", "Did you mean 'lower'"),
        ("event.ref | attr('x')", "no filter"),
        ("event.ref | _read", "no filter"),
        ("9 ** 9 ** 9", "not this"),
        ("event.a == 'x' or 'y'", "always true"),
        ("event.a > 1e999", "too large"),
        ("always()", "`finally`"),
        ("event.a AND event.b", "lower case"),
        ("event.a == ‘x’", "straight quotes"),
        ("event.a | round(1, 2)", "these arguments"),
        ("event.a ==", "cannot be read"),
        ("event.a }} {{ 1", "unexpected|cannot be read"),
        ("(" * 900 + "1" + ")" * 900, "too deeply"),
        ("1 + " * 999 + "1", "too deeply"),
        ("", "between 1 and"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_when_the_file_is_read(condition, words):
    with pytest.raises(BadValue, match=words):
        Condition.parse(condition)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("event.rfe == 'x'", "event.rfe has no value"),
        ("not steps.lst.ok", "Did you mean 'list'"),
        ("event.labels | map(attribute='nme') | length", "there is no 'nme'"),
        ("[] | first", "empty"),
        ("steps.huge.output | default('')", "too large"),
        ("event.ref > 3", "cannot order text and a number"),
        ("event.ref * 1000000000", "needs a number"),
        ("1 / event.zero", "divides by zero"),
        ("event.__class__", "no value"),
        ("event.ref.__class__", "no value"),
        ("(event.ref | lower).upper", "there is no 'upper'"),
        ("[1] | map('_read', false, 'event')", "does not fit"),
        ("item", "only inside"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error_and_not_false(condition, words):
    with pytest.raises(KitewellError, match=words):
        is_true(condition, scope)


def test_a_payload_cannot_make_an_expression_large_or_slow(monkeypatch):
    large = {"event": {"text": "a" * 100_000, "list": list(range(20_000))}}.__getitem__
    for template in ("${event.text | replace('a', event.text)}", "${event.list | join(event.text)}"):
        with pytest.raises(KitewellError, match="above 32 MiB"):
            fill(template, large)
    monkeypatch.setattr(expression_functions, "MAX_SECONDS", 0.05)
    with pytest.raises(KitewellError, match="took longer"):
        fill("${event.list | select('in', event.list)}", large)


def test_plain_references_do_not_load_jinja():
    code = (
        "import sys; from kitewell.core.engine.templates import fill;"
        "print(fill('${event.x-y.0} ${HOME:-a b}', lambda _: {'x-y': [1]}), 'jinja2' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 ${HOME:-a b} False\n"
