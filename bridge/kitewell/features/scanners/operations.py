"""Scanners: which there are, trying one out, and scanning."""

from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.errors import Invalid, Unavailable
from kitewell.core.messages import Message, joined
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OPERATE
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, Run
from kitewell.features.runs.operations import RUN_STATUS, Wait, start_run
from kitewell.features.scanners.channel.child import ask_driver
from kitewell.features.scanners.channel.messages import DriverMessage, Found, Progress, Remark, ScanDevice
from kitewell.features.scanners.channel.scanning import request_for
from kitewell.features.scanners.settings import SCANNERS, Mode, Side, Source


class ScannerTest(Record, frozen=True):
    ok: bool
    summary: Message


@operation("agents.run", Route("GET", "/scanners"), about="doc-scan")
async def list_scanners(project: OpenProject) -> list[ScanDevice]:
    """The devices that SANE finds, with their options."""
    messages: list[DriverMessage] = []
    problem = await ask_driver(project.engine.context, request_for(project, "list", None)[1], messages.append)
    devices = {message.device.name: message.device for message in messages if isinstance(message, Found)}
    if problem and not devices:
        raise Unavailable(problem)
    return list(devices.values())


@operation("agents.run", about="doc-scan")
async def profile_names(project: OpenProject) -> list[str]:
    """The scanners that project.yaml names."""
    return list(SCANNERS.of(project))


@operation(OPERATE, Route("POST", "/scanners/{name}/test"))
async def test_scanner(project: OpenProject, *, name: str) -> ScannerTest:
    """Open a profile's device and make its settings. No paper moves."""
    await project.refresh()
    _require_readable_profile(project, name)
    messages: list[DriverMessage] = []
    if problem := await ask_driver(project.engine.context, request_for(project, "test", name)[1], messages.append):
        return ScannerTest(False, problem)
    ready = [message.text for message in messages if isinstance(message, Progress)][-1]
    return ScannerTest(True, joined(ready, *(message.text for message in messages if isinstance(message, Remark))))


@operation("agents.run", Route("POST", "/scanners:scan", RUN_STATUS), about="doc-scan")
async def scan(
    project: OpenProject,
    actor: str,
    idempotency_key: str | None = None,
    *,
    scanner: str | None = None,
    side: Side | None = None,
    source: Source | None = None,
    resolution: int | None = None,
    mode: Mode | None = None,
    paper: str | None = None,
    remove_blank: bool | None = None,
    wait: Wait = 30,
) -> Run:
    """Start a run of doc-scan. Its log gets a line for each page."""
    _require_readable_profile(project, scanner)
    inputs = {"scanner": scanner, "side": side, "source": source, "resolution": resolution, "mode": mode}
    inputs |= {"paper": paper, "removeBlank": remove_blank}
    return await start_run(project, actor, idempotency_key, id="doc-scan", kind="robot", inputs=inputs, wait=wait)


def _require_readable_profile(project: OpenProject, name: str | None) -> None:
    """Raise if project.yaml is broken and the profile is unknown, since it would be taken for a device's name."""
    profiles = SCANNERS.of(project)
    if not (name in profiles if name else profiles):
        for problem in project.engine.catalog.problems:
            if problem.file == PROJECT_FILE:
                raise Invalid(str(problem))
