import json

from hypothesis import given
from hypothesis import strategies as st

from kitewell.engine.masking import Mask

text = st.text("abc", max_size=6)


@given(st.lists(text.filter(bool), min_size=1, max_size=3), st.lists(text))
def test_how_output_is_cut_into_writes_makes_no_difference(secrets, writes):
    mask, shown, held = Mask(secrets), b"", b""
    for index, chunk in enumerate([*writes, ""]):
        now, held = mask.split(held + chunk.encode(), last=index == len(writes))
        shown += now
    assert shown.decode() == mask.text("".join(writes))
    assert not any(secret.encode() in shown for secret in secrets)


def test_a_secret_is_also_masked_as_json_and_python_quote_it():
    secret = """a'b"c\\d-secret"""
    assert Mask([secret]).text(f"{json.dumps(secret)} {secret!r}") == "\"***\" '***'"
