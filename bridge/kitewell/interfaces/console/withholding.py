"""Takes the links and buttons that a person cannot use out of a page, so that no template has to ask for each one.

This protects nothing: operations check permissions. Templates escape all text, so every `<` in a page begins a tag.
"""

import re
from collections.abc import Callable
from html import unescape

May = Callable[[str, str], bool]
"""Is given a method and an address."""

_LINK = re.compile(r'<a\b(?P<before>[^>]*?) href="(?P<url>/p/[^"]*)"(?P<after>[^>]*)>(?P<text>.*?)</a>', re.S)
_FORM = re.compile(r'(?P<tag><form\b[^>]* method="post"[^>]*>)(?P<content>.*?)</form>', re.S)
_BUTTON = re.compile(r"<button\b(?P<attributes>[^>]*)>.*?</button>", re.S)
_ADDRESS = re.compile(r'\b(?:form)?action="([^"]*)"')
_LOADED_PART = re.compile(r' data-(preview|load)="[^"]*"')
_FIELD = re.compile(r"<(input|select|textarea)\b")


def usable_only(page: str, may: May) -> str:
    def link(found: re.Match[str]) -> str:
        if may("GET", unescape(found["url"])):
            return found[0]
        is_action = re.search(r'class="[^"]*\b(button|advice)\b', found["before"] + found["after"])
        return "" if is_action else f"<span{found['before']}{found['after']}>{found['text']}</span>"

    def may_send(attributes: str, otherwise: bool) -> bool:
        address = _ADDRESS.search(attributes)
        return may("POST", unescape(address[1])) if address else otherwise

    def form(found: re.Match[str]) -> str:
        allowed = may_send(found["tag"], True)
        content = _BUTTON.sub(lambda each: each[0] if may_send(each["attributes"], allowed) else "", found["content"])
        if allowed or "<button" in content:
            return f"{found['tag']}{content}</form>"
        if 'class="act"' in found["tag"]:
            return ""
        disabled = _FIELD.sub(r"<\1 disabled", content)
        return _LOADED_PART.sub("", f"{found['tag'][:-1]} data-withheld>{disabled}</form>")

    return _FORM.sub(form, _LINK.sub(link, page))
