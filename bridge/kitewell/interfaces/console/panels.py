"""Lets a page show panels and buttons from features that its own feature does not import.

The page gathers them under its own name, and its template names the places:

    await visit.page("document.html", panels=await gather(visit, "document", document))
    <dl>… {{ panels.facts }}</dl>

Another feature lists a function in its manifest, as `"panels": {"document/invoices": "pages:on_document"}`. The
function's template fills places by setting them:

    async def on_document(visit: Visit, document: Document) -> Places:
        return await places(visit, "invoices_of_document.html", invoices=…)
    {% set facts %}<div><dt>Invoice</dt>…</div>{% endset %}
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from markupsafe import Markup

from kitewell.core.errors import Forbidden
from kitewell.core.features import ExtensionPoint
from kitewell.interfaces.console.rendering import render_blocks
from kitewell.interfaces.console.visit import Visit

Places = dict[str, Markup]
"""HTML by the name of its place in the page."""
PANELS = ExtensionPoint[Callable[[Visit, Any], Awaitable[Places]]]("panels")
"""By `PAGE/NAME`. A panel is given what the page is about."""


async def places(visit: Visit, template: str, /, **values: object) -> Places:
    """Renders a template in `panels/`."""
    return render_blocks(f"panels/{template}", **await visit.template_values() | values)


async def gather(visit: Visit, page: str, subject: object = None) -> Places:
    """The panels whose keys are or begin with `page`. A place that nothing fills is empty."""
    gathered: Places = defaultdict(Markup)
    for key in PANELS.keys():  # noqa: SIM118
        if f"{key}/".startswith(f"{page}/"):
            with suppress(Forbidden):  # it shows what this person may not read
                for name, html in (await PANELS[key](visit, subject)).items():
                    gathered[name] += html
    return gathered
