"""`browser:` drives the installed Chrome or Chromium. What it downloads becomes a document."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar
from urllib.parse import quote

from kitewell.core.change import Change
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.probes import Probe, Probing
from kitewell.core.engine.step import Attempt, Outcome, StepContext
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message, joined
from kitewell.core.records import Produced, RunState
from kitewell.features.documents import store as documents
from kitewell.features.documents.records import document_id
from kitewell.features.documents.store import Arrival
from kitewell.formats.exact_json import as_text
from kitewell.steps.browser.launch import find_browser, play
from kitewell.steps.browser.moves import DOCUMENTS, Move, Order, Saved
from kitewell.steps.programs.variables import identity


class Browser(Probing, frozen=True, kw_only=True):
    title: ClassVar[str] = "Use a browser"

    browser: list[Move]

    def __post_init__(self) -> None:
        if not self.browser or not self.browser[0].open:
            raise BadValue("`browser` needs a list that starts with `- open: ADDRESS`.")

    async def execute(self, attempt: Attempt) -> Outcome:
        orders, folder = [_order(attempt, move) for move in self.browser], attempt.scratch("browser")
        folder.mkdir(0o700)
        report = await play(attempt.context, orders, folder, identity(attempt), attempt.log.stderr)
        arrivals = await asyncio.to_thread(_keep, attempt, report.files)
        files = list(zip(report.files, arrivals, strict=True))
        produced = [Produced("document", document_id(a.content_hash), a.file_name) for a in arrivals]
        downloads = [document_id(arrival.content_hash) for file, arrival in files if file.download]

        def effects(change: Change) -> None:
            for file, arrival in files:
                documents.receive(change, arrival, announce=file.download)

        attempt.log.stdout(f"{as_text({**report.read, DOCUMENTS: downloads})}\n".encode())
        state = RunState.SUCCEEDED
        summary = Message("Downloaded {count} file(s)", count=len(downloads)) if downloads else Message("Done")
        if report.failure:
            move = self.browser[report.done]
            state = RunState.FAILED
            summary = Message(
                "Move {number} ({verb} {target}) failed: {reason}.",
                number=report.done + 1,
                verb=move.verb,
                target=move.target.partition("?")[0],
                reason=report.failure,
            )
            if report.files and report.files[-1].name == "failure.png":
                summary = joined(summary, Message("Its screenshot is the document {id}.", id=produced[-1].ref))
        return Outcome(state, summary, attempt.log.output(), produced=produced, effects=effects)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        find_browser()
        return []

    def probe(self) -> Probe:
        return Probe(Message("The browser"), _try)

    def secret_names(self) -> Sequence[str]:
        return [move.secret for move in self.browser if move.secret]


def _order(attempt: Attempt, move: Move) -> Order:
    def in_address(reference: re.Match[str]) -> str:
        value = as_text(attempt.fill(reference[0]))
        if value in (".", ".."):
            raise KitewellError("{reference} is only dots, which would lead to another page.", reference=reference[0])
        return quote(value, safe="")

    value = attempt.secrets[move.secret] if move.secret else as_text(attempt.fill(move.value))
    return Order(
        move.verb,
        re.sub(r"\$\{[^}]*\}", in_address, move.target),
        float(move.timeout),
        value=value,
        secret=attempt.log.mask.text(value) != value,  # an earlier step's output may hold one too
        text=None if move.text is None else as_text(attempt.fill(move.text)),
        frame=move.frame,
        name=move.name or "",
        all=move.all,
        new_tab=move.new_tab,
        confirm=move.confirm,
    )


def _keep(attempt: Attempt, files: list[Saved]) -> list[Arrival]:
    """Store the contents. Blocks."""
    blobs, drafts, arrivals = attempt.project.blobs, [], []
    with ExitStack() as stack:
        for file in files:
            drafts.append(draft := stack.enter_context(blobs.drafting()))
            with open(file.path, "rb") as source:
                draft.copy_from(source)
            draft.close()
            arrivals.append(Arrival.of(draft, attempt.log.mask.distinct.text(file.name), "browser"))
        blobs.keep(drafts)
    return arrivals


async def _try(context: StepContext) -> None:
    context.project.paths.scratch.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=context.project.paths.scratch, ignore_cleanup_errors=True) as folder:
        report = await play(context, [Order("open", "about:blank", 20)], Path(folder), {}, lambda _: None)
    if report.failure:
        raise KitewellError("The browser starts, but shows no page: {failure}.", failure=report.failure)


KIND = Browser
