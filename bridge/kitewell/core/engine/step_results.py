"""Stores what each step gave: masked for the journal, and encrypted for later steps if it holds a secret."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kitewell.core.engine.logs import MAX_OUTPUT
from kitewell.core.engine.masking import Mask
from kitewell.core.engine.references import NoValue, structured
from kitewell.core.engine.runs import ActiveStep
from kitewell.core.engine.step_rows import AT, OF_LOOP, Place
from kitewell.core.errors import KitewellError
from kitewell.core.messages import from_stored
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import Produced
from kitewell.formats import exact_json
from kitewell_shared.sealing import CannotOpen, Vault
from kitewell_shared.transactions import Reader, Transaction

if TYPE_CHECKING:
    from kitewell.core.engine.step import Outcome

MAX_LOOP_OUTPUT = 32 * 1024 * 1024
"""The most that a reference to a loop's output can hold. The journal shows it up to MAX_OUTPUT."""
OUTPUTS = "(outputs)"
"""The id in the row that has a run's `outputs`. No step can have it."""
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_LABEL = "step result"
_RESULT = -1
"""The `part` of a step's own result in `locked_results`."""
_OUTPUT_AS_JSON = (
    "CASE WHEN json_valid(output) AND json_type(output) IN ('array', 'object') THEN json(output)"
    " ELSE json_quote(output) END"
)
_WITH_LOCKED = (
    "SELECT state, exit_code, output, summary, produced, masked, (SELECT locked FROM locked_results l WHERE masked"
    f" AND (l.run, l.position, l.item, part) = (s.run, s.position, s.item, {_RESULT})) AS locked FROM run_steps s"
)


class Values(Struct, frozen=True):
    """The parts of a step's result that can hold a secret."""

    output: str | None
    summary: str
    produced: Sequence[Produced]
    is_text: bool = True
    """Whether the output was UTF-8. If not, the journal shows it as well as it can, and no step gets it."""


def masked(outcome: "Outcome", mask: Mask, vault: Vault) -> "Outcome":
    """The outcome with its secrets masked. If that changes a value, the originals are encrypted in `locked`."""
    output = outcome.output
    is_text = not output or output.isascii() or not _ESCAPED_BYTE.search(output)
    if is_text and mask.is_empty:
        return outcome
    if output and not is_text:
        output = output.encode(errors="surrogateescape").decode(errors="replace")
    shown, summary = output and mask.text(output), mask.message(outcome.summary)
    produced = [Produced(item.kind, mask.distinct.text(item.ref), mask.text(item.label)) for item in outcome.produced]
    if outcome.plan:
        outcome = replace(outcome, plan=replace(outcome.plan, title=mask.message(outcome.plan.title)))
    if is_text and shown == output and summary is outcome.summary and produced == list(outcome.produced):
        return outcome
    true = Values(output if is_text else None, outcome.summary.sentence(), outcome.produced, is_text)
    return replace(outcome, output=shown, summary=summary, produced=produced, locked=lock(vault, true))


def lock(vault: Vault, value: object) -> bytes:
    return vault.lock(msgspec.json.encode(value), _LABEL)


def unlock(vault: Vault, locked: bytes | None) -> Any:
    """The true value, or an error in its place."""
    if locked:
        with suppress(CannotOpen):
            return exact_json.decode(vault.unlock(locked, _LABEL))
    return KitewellError("held a secret or was not text, so an export left it out. Retry the run with `--fresh`.")


def store_locked(tx: Transaction, place: Place, locked: bytes, part: int = _RESULT) -> None:
    sql = "INSERT OR REPLACE INTO locked_results (run, position, item, part, locked) VALUES (?, ?, ?, ?, ?)"
    tx.execute(sql, (*place, part, locked))


def record(tx: Transaction, step: ActiveStep, outcome: "Outcome", began: float, finished: float | None) -> bool:
    """Store an attempt in place of any earlier one. Returns False if the step is no longer running that attempt."""
    is_current = tx.execute(
        "UPDATE run_steps SET id = ?, state = ?, exit_code = ?, started_at = ?, finished_at = ?, summary = ?,"
        f" produced = ?, output = ?, masked = ? WHERE {AT} AND state = 'running' AND attempts = ?",
        (
            OUTPUTS if step.node.role == "outputs" else step.node.id,
            "running" if finished is None else outcome.state.value,
            outcome.exit_code,
            began,
            finished,
            outcome.summary.stored(),
            to_json(outcome.produced) if outcome.produced else "[]",
            outcome.output,
            outcome.locked is not None,
            *step.place,
            step.attempt,
        ),
    ).rowcount
    if is_current and outcome.locked:
        store_locked(tx, step.place, outcome.locked)
    return bool(is_current)


def copy(tx: Transaction, source: Place, target: Place) -> None:
    """Give a group the result of its last step."""
    row = tx.execute(f"{_WITH_LOCKED} WHERE {AT}", source).fetchone()
    sql = f"UPDATE run_steps SET output = ?, produced = ?, masked = ? WHERE {AT}"
    tx.execute(sql, (row["output"], row["produced"], row["masked"], *target))
    if row["locked"]:
        store_locked(tx, target, row["locked"])


def outputs_place(db: Reader, run: int) -> Place | None:
    """Where a run has its `outputs`, if it has got that far. They are its last node."""
    sql = "SELECT position, id, state FROM run_steps WHERE run = ? ORDER BY position DESC LIMIT 1"
    row = db.execute(sql, (run,)).fetchone()
    return Place(run, row["position"], "") if row and (row["id"], row["state"]) == (OUTPUTS, "succeeded") else None


def copy_outputs(tx: Transaction, child: int, target: Place) -> None:
    if source := outputs_place(tx, child):
        copy(tx, source, target)


def collect(tx: Transaction, bodies: Place, loop: Place) -> None:
    """Give a loop the list of its items' outputs, as the journal shows it."""
    sql = f"SELECT total(length(output) + 3), max(masked), count(output) = count(*) FROM run_steps WHERE {OF_LOOP}"
    size, any_masked, is_whole = tx.execute(sql, bodies).fetchone()
    output = None
    if is_whole and size <= MAX_OUTPUT:
        rows = tx.execute(f"SELECT {_OUTPUT_AS_JSON} FROM run_steps WHERE {OF_LOOP} ORDER BY item", bodies)
        output = f"[{','.join(text for (text,) in rows)}]"
    tx.execute(f"UPDATE run_steps SET output = ?, masked = ? WHERE {AT}", (output, any_masked or 0, *loop))


def result(project: Project, place: Place) -> dict[str, Any]:
    """A step's unmasked result, for a later step. A value that is unavailable is replaced by an error."""
    row = project.db.quick.execute(f"{_WITH_LOCKED} WHERE {AT}", place).fetchone()
    if row is None or row["state"] in ("blocked", "skipped"):
        skipped = NoValue("has no value, since that step was skipped.")
        summary = from_stored(row["summary"]).sentence() if row else ""
        return {
            "output": skipped,
            "summary": summary,
            "produced": [],
            "ok": False,
            "state": "skipped",
            "exit_code": None,
        }
    ending = {"ok": row["state"] == "succeeded", "state": row["state"], "exit_code": row["exit_code"]}
    return _values(project.secrets.vault, row) | ending


def loop_output(db: Reader, vault: Vault, bodies: Place) -> list[Any] | KitewellError:
    """The unmasked outputs of a loop's items. One that is a JSON list or object is there as that."""
    outputs, size = [], 0
    for row in db.execute(f"{_WITH_LOCKED} WHERE {OF_LOOP} ORDER BY item", bodies):
        output = _values(vault, row)["output"] if row["masked"] or row["output"] is None else row["output"]
        if isinstance(output, KitewellError):
            return output
        if (size := size + len(output)) > MAX_LOOP_OUTPUT:
            return KitewellError("is above {size} MiB. Pass it on in files.", size=MAX_LOOP_OUTPUT // 1024**2)
        outputs.append(structured(output))
    return outputs


def _values(vault: Vault, row: sqlite3.Row) -> dict[str, Any]:
    summary, produced = from_stored(row["summary"]).sentence(), msgspec.json.decode(row["produced"])
    values = {"output": row["output"], "summary": summary, "produced": produced}
    if row["masked"]:
        true = unlock(vault, row["locked"])
        values = dict.fromkeys(values, true) if isinstance(true, KitewellError) else true
    if not values.pop("is_text", True):
        values["output"] = KitewellError("is not text in UTF-8. Have the program print UTF-8, or use a file.")
    elif values["output"] is None:
        values["output"] = KitewellError("was too large to keep. Pass it on in a file.")
    return values
