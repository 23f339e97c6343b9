"""Where alerts go."""

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.alerts import DESKTOP, AlertTarget
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message, joined
from kitewell.core.outbox.notifications import has_desktop
from kitewell.features.alerts import operations as alerts
from kitewell.interfaces.console.forms import checked_name
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit

_DESKTOP = AlertTarget(url=DESKTOP)


def _targets(settings: ProjectSettings) -> list[AlertTarget]:
    return [_DESKTOP] if settings.alerts is None else settings.alerts


async def _current(visit: Visit) -> list[AlertTarget]:
    return _targets((await visit.call(files.project_file)).valid)


async def _save(visit: Visit, targets: list[AlertTarget], secrets: dict[str, str] | None = None) -> None:
    written = [target.url or {"secret": target.secret} for target in targets]
    await visit.change(PROJECT_FILE, {("alerts",): written}, secrets)


async def show(visit: Visit) -> web.Response:
    file = await visit.call(files.project_file)
    targets = _targets(file.settings) if file.settings else []
    others = [target for target in targets if target != _DESKTOP]
    return await visit.page(
        "alerts.html", file=file, desktop=_DESKTOP in targets, has_desktop=has_desktop(), targets=others
    )


async def add(visit: Visit) -> web.Response:
    """Add an alert target. Its URL is stored as a secret, since most hold a token."""
    secret, url = f"alert-{checked_name(visit['name'])}"[:100], visit["url"].strip()
    if "://" not in url:
        raise Invalid("Address: it starts with the service, like ntfys:// or mailtos://.")
    target, targets = AlertTarget(secret=secret), await _current(visit)
    if target in targets:
        raise Conflict("Alerts go to a place of this name already. Choose another name, or remove that one.")
    await _save(visit, [*targets, target], {secret: url})
    return visit.done("It is added. Send a test to see that it works.")


async def switch_desktop(visit: Visit) -> web.Response:
    others = [target for target in await _current(visit) if target != _DESKTOP]
    await _save(visit, [_DESKTOP, *others] if visit["on"] else others)
    return visit.done("Saved.")


async def remove(visit: Visit) -> web.Response:
    await _save(visit, [target for target in await _current(visit) if target.name != visit["name"]])
    return visit.done("No more alerts go there.")


async def send_test(visit: Visit) -> web.Response:
    tried = await visit.call(alerts.send_test_alert)
    results = [(not t.error, joined(t.target, t.error or Message("Sent."), by=": ")) for t in tried]
    return visit.part("tested.html", results=results)


PAGES = [
    PageRoute("GET", "alerts", show),
    PageRoute("POST", "alerts", add),
    PageRoute("POST", "alerts/desktop", switch_desktop),
    PageRoute("POST", "alerts/remove", remove),
    PageRoute("POST", "alerts/test", send_test),
]
