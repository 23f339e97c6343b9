"""Stores what each step gave: masked for the journal, and encrypted for later steps if it holds a secret."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kitewell.core.engine.masking import Mask
from kitewell.core.engine.runs import ActiveRun
from kitewell.core.errors import KitewellError
from kitewell.core.messages import from_stored
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import Produced
from kitewell_shared.sealing import CannotOpen, Vault
from kitewell_shared.transactions import Transaction

if TYPE_CHECKING:
    from kitewell.core.engine.step import Outcome

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class Values(Struct, frozen=True):
    """The parts of a step's result that can hold a secret."""

    output: str | None
    summary: str
    produced: Sequence[Produced]
    is_text: bool = True
    """Whether the output was UTF-8. If not, the journal shows it as well as it can, and no step gets it."""


def masked(outcome: "Outcome", mask: Mask, vault: Vault, run: ActiveRun) -> "Outcome":
    """The outcome with its secrets masked. If that changes a value, the originals are encrypted in `locked`."""
    output = outcome.output
    is_text = not output or output.isascii() or not _ESCAPED_BYTE.search(output)
    if output and not is_text:
        output = output.encode(errors="surrogateescape").decode(errors="replace")
    shown, summary = output and mask.text(output), mask.message(outcome.summary)
    produced = [Produced(item.kind, mask.distinct.text(item.ref), mask.text(item.label)) for item in outcome.produced]
    if outcome.plan:
        outcome = replace(outcome, plan=replace(outcome.plan, title=mask.message(outcome.plan.title)))
    if is_text and shown == output and summary is outcome.summary and produced == list(outcome.produced):
        return outcome
    true = Values(output if is_text else None, outcome.summary.sentence(), outcome.produced, is_text)
    locked = vault.lock(msgspec.json.encode(true), _label(run, run.step))
    return replace(outcome, output=shown, summary=summary, produced=produced, locked=locked)


def record(tx: Transaction, run: ActiveRun, outcome: "Outcome", began: float, ended: float) -> None:
    """Store an attempt at the run's current step, in place of any earlier attempt."""
    tx.execute(
        "INSERT OR REPLACE INTO run_steps (run, position, id, state, attempts, exit_code, started_at, finished_at,"
        " summary, produced, output, masked) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            run.seq,
            run.step,
            run.workflow.step_id(run.step),
            "waiting" if outcome.plan else outcome.state.value,
            run.attempt,
            outcome.exit_code,
            began,
            ended,
            outcome.summary.stored(),
            to_json(outcome.produced),
            outcome.output,
            outcome.locked is not None,
        ),
    )
    if outcome.locked:
        sql = "INSERT INTO locked_results (run, position, locked) VALUES (?, ?, ?)"
        tx.execute(sql, (run.seq, run.step, outcome.locked))


def earlier_results(project: Project, run: ActiveRun) -> dict[str, dict[str, object]]:
    """The unmasked results of the earlier steps, by step id. A value that is unavailable is replaced by an error."""
    results: dict[str, dict[str, object]] = {}
    for row in project.db.quick.execute(
        "SELECT id, position, state, exit_code, output, summary, produced, masked, locked"
        " FROM run_steps LEFT JOIN locked_results USING (run, position) WHERE run = ? AND position < ?",
        (run.seq, run.step),
    ).fetchall():
        values: dict[str, object]
        if row["masked"]:
            values = _unlocked(project.secrets.vault, row["locked"], _label(run, row["position"]))
        else:
            values = {"output": row["output"], "summary": from_stored(row["summary"]).sentence()}
            values["produced"] = msgspec.json.decode(row["produced"])
        if not values.pop("is_text", True):
            values["output"] = KitewellError("is not text in UTF-8. Have the program print UTF-8, or use a file.")
        elif values["output"] is None:
            values["output"] = KitewellError("was too large to keep. Pass it on in a file.")
        ending = {"ok": row["state"] == "succeeded", "state": row["state"], "exit_code": row["exit_code"]}
        results[row["id"]] = values | ending
    return results


def _unlocked(vault: Vault, locked: bytes | None, label: str) -> dict[str, object]:
    if locked:
        with suppress(CannotOpen):
            return msgspec.json.decode(vault.unlock(locked, label), type=dict[str, object])
    lost = KitewellError("held a secret or was not text, so an export left it out. Retry the run with `--fresh`.")
    return dict.fromkeys(("output", "summary", "produced"), lost)


def _label(run: ActiveRun, position: int) -> str:
    return f"step {run.id} {position}"
