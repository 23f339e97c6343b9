"""Keeps failed runs in view, with one alert for each workflow or robot.

The alert is sent when a streak of failures begins and when a success ends it. It then stays for as long as a failed
run that carried input, such as a webhook, a document or a row, has been neither retried nor dismissed. Such a run is
"unresolved". So is a run that declined input from outside, since nothing else shows that the input was not used.
"""

from functools import partial

from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.runs import RUN_ACTOR, Ended
from kitewell.core.events import is_reserved
from kitewell.core.messages import Advice, Message, plural
from kitewell.core.outbox.alerts import active_alert_keys, clear_alert, raise_alert, send_notification
from kitewell.core.project import Project
from kitewell.core.records import Origin, RunState
from kitewell_shared.transactions import Reader, Transaction

MOST_COUNTED = 1000
_KEY_PREFIX = "failing "
_WITH_INPUT = (
    "agent_runs INDEXED BY runs_unresolved_with_input WHERE unresolved = 1"
    " AND (origin IN ('webhook', 'event') OR batch IS NOT NULL OR inputs != '{}')"
)
_KEEP = "UPDATE agent_runs SET unresolved = 1 WHERE id = ?"

_Target = tuple[str, str]
"""`workflow` or `robot`, and its id."""


def alert_target(key: str) -> _Target | None:
    """The kind and id of the workflow or robot whose failures this alert reports, or None for any other alert."""
    kind, _, target = key.removeprefix(_KEY_PREFIX).partition(" ")
    return (kind, target) if key.startswith(_KEY_PREFIX) and kind in ("workflow", "robot") else None


def unresolved(db: Reader, kind: str | None = None, target: str | None = None, batch: str | None = None) -> list[str]:
    """The ids of the unresolved runs, oldest first."""
    rows = db.execute(
        "SELECT id FROM agent_runs INDEXED BY runs_unresolved WHERE unresolved = 1"
        " AND kind = coalesce(?, kind) AND target = coalesce(?, target) AND batch IS coalesce(?, batch) ORDER BY seq",
        (kind, target, batch),
    )
    return [run_id for (run_id,) in rows]


def is_unresolved(db: Reader, run_id: str) -> bool:
    sql = "SELECT 1 FROM agent_runs WHERE id = ? AND unresolved = 1"
    return bool(db.execute(sql, (run_id,)).fetchall())


class Failures:
    def __init__(self, project: Project, catalog: Catalog) -> None:
        self._project = project
        self._catalog = catalog
        self._suspects = {key for (key,) in project.db.quick.execute("SELECT key FROM failing")}
        """The keys of all streaks, and perhaps stale ones. Any other workflow's success then needs no query."""
        self._resolved: set[_Target] = set()

    def on_finish(self, tx: Transaction, ended: Ended) -> None:
        """Update the streak and the alert. The alert leaves out the run's summary, which may quote its inputs."""
        if ended.parent and _is_awaited(tx, ended.run_id):  # the run that called it fails too, or deals with it
            return
        if ended.state is RunState.FAILED:
            tx.execute(_KEEP, (ended.run_id,))
            self._extend_streak(tx, ended)
        elif ended.state is RunState.DECLINED and self._left_input_unused(tx, ended):
            tx.execute(_KEEP, (ended.run_id,))
            if not _has_streak(tx, ended.kind, ended.target):
                self._show_waiting(tx, ended.kind, ended.target, notify=True)
        elif self._suspects and ended.state is RunState.SUCCEEDED:
            self._end_streak(tx, ended.kind, ended.target)

    def dismiss(self, tx: Transaction, run_id: str, actor: str) -> bool:
        """Mark a failed run as dismissed. Returns whether it was unresolved."""
        rows = tx.execute(
            "UPDATE agent_runs SET dismissed_by = ?, unresolved = NULL WHERE id = ? AND unresolved = 1"
            " RETURNING kind, target",
            (actor, run_id),
        ).fetchall()
        for kind, target in rows:
            self.resolved(tx, kind, target)
        return bool(rows)

    def resolved(self, tx: Transaction, kind: str, target: str) -> None:
        """Note that a failed run was retried or dismissed. The alert is updated once, at the end of the commit."""
        self._resolved.add((kind, target))
        tx.before_commit(self._review_resolved)

    def forget_streak(self, tx: Transaction, kind: str, target: str) -> None:
        tx.execute("DELETE FROM failing WHERE key = ?", (_key(kind, target),))
        clear_alert(tx, self._project, _key(kind, target))

    def follow_rename(self, tx: Transaction, old: str, new: str) -> None:
        """Give a workflow's unresolved runs to its new id."""
        sql = (
            "UPDATE agent_runs INDEXED BY runs_unresolved SET target = ?"
            " WHERE unresolved = 1 AND kind = 'workflow' AND target = ?"
        )
        if tx.execute(sql, (new, old)).rowcount:
            self.resolved(tx, "workflow", new)
        self.forget_streak(tx, "workflow", old)

    def follow_files(self, tx: Transaction) -> None:
        """Clear the alerts of workflows and robots that are gone, and raise those of any that have come back."""
        streaks = {key for (key,) in tx.execute("SELECT key FROM failing")}
        targets = set(filter(None, map(alert_target, streaks | active_alert_keys(tx, _KEY_PREFIX))))
        targets |= {(kind, target) for target, kind in tx.execute(f"SELECT DISTINCT target, kind FROM {_WITH_INPUT}")}
        for kind, target in targets:
            if not self._exists(kind, target):
                self.forget_streak(tx, kind, target)
            elif _key(kind, target) not in streaks:
                self._show_waiting(tx, kind, target)

    def _left_input_unused(self, tx: Transaction, declined: Ended) -> bool:
        """Whether a declined run's input would otherwise go unnoticed.

        Kitewell's own events are about stored objects, and the owner sees the result of a run that they start.
        """
        sql = "SELECT origin, batch, inputs != '{}' AS has_inputs, started_by FROM agent_runs WHERE id = ?"
        run = tx.execute(sql, (declined.run_id,)).fetchone()
        if run["origin"] == Origin.EVENT:
            return not (self._catalog.is_built_in(declined.kind, declined.target) or is_reserved(declined.trigger))
        by_a_program = run["has_inputs"] and run["started_by"].startswith(("token:", RUN_ACTOR))
        return bool(run["origin"] == Origin.WEBHOOK or run["batch"] or by_a_program)

    def _extend_streak(self, tx: Transaction, ended: Ended) -> None:
        if not self._exists(ended.kind, ended.target):
            return
        key = _key(ended.kind, ended.target)
        sql = "INSERT INTO failing (key, runs) VALUES (?, 1) ON CONFLICT DO UPDATE SET runs = runs + 1 RETURNING runs"
        [(runs,)] = tx.execute(sql, (key,)).fetchall()
        if runs == 1:
            clear_alert(tx, self._project, key)  # or what is left of an earlier streak would delay this notification
        message = Message(
            "{name} is failing.",
            name=_name(ended.kind, ended.target),
            run_id=ended.run_id,
            advice=Advice("See the run", "logs {run_id}", "runs/{run_id}"),
        )
        raise_alert(tx, self._project, key, message, notify=runs == 1)
        self._suspects.add(key)
        tx.after_commit(partial(self._suspects.add, key))  # a success earlier in this commit discards it

    def _end_streak(self, tx: Transaction, kind: str, target: str) -> None:
        if (key := _key(kind, target)) not in self._suspects:
            return
        for (runs,) in tx.execute("DELETE FROM failing WHERE key = ? RETURNING runs", (key,)).fetchall():
            clear_alert(tx, self._project, key)
            recovery = plural(
                runs,
                "{name} works again, after {count} failed run.",
                "{name} works again, after {count:,} failed runs.",
                name=_name(kind, target),
            )
            if waiting := self._show_waiting(tx, kind, target):
                recovery = Message("{recovery} {waiting}", recovery=recovery, waiting=waiting)
            send_notification(tx, self._project, key, recovery)
        tx.after_commit(partial(self._suspects.discard, key))

    def _review_resolved(self, tx: Transaction) -> None:
        targets, self._resolved = self._resolved, set()
        for kind, target in targets:
            key = _key(kind, target)
            if not _has_streak(tx, kind, target):
                self._show_waiting(tx, kind, target)
            elif _last_failure_dismissed(tx, kind, target):
                clear_alert(tx, self._project, key)
                self._show_waiting(tx, kind, target)

    def _show_waiting(self, tx: Transaction, kind: str, target: str, notify: bool = False) -> Message | None:
        """Update the alert's count of unresolved runs with input, or clear it if there are none.

        Returns its message.
        """
        some = f"SELECT state FROM {_WITH_INPUT} AND target = ? AND kind = ? LIMIT {MOST_COUNTED}"
        sql = f"SELECT count(*), total(state = 'declined') FROM ({some})"
        runs, declined = tx.execute(sql, (target, kind)).fetchone()
        if not runs or not self._exists(kind, target):
            clear_alert(tx, self._project, _key(kind, target))
            return None
        if not declined:
            number = plural(runs, "{count} failed run", "{count:,} failed runs")
        elif declined == runs:
            number = plural(runs, "{count} declined run", "{count:,} declined runs")
        else:
            number = Message("{count:,} failed or declined runs", count=runs)
        message = Message(
            "{name} has {runs} to retry or dismiss.",
            name=_name(kind, target),
            runs=Message("at least {runs}", runs=number) if runs == MOST_COUNTED else number,
            id=target,
            advice=Advice("See the runs", "failures {id}", "runs/failures?id={id}"),
        )
        raise_alert(tx, self._project, _key(kind, target), message, count=0, notify=notify)
        return message

    def _exists(self, kind: str, target: str) -> bool:
        if kind == "workflow":
            return target in self._catalog.workflows
        broken = (problem.file.startswith(f"robots/{target}/") for problem in self._catalog.problems)
        return target in self._catalog.robots or any(broken)


def _name(kind: str, target: str) -> Message:
    return Message("Workflow {id}", id=target) if kind == "workflow" else Message("Robot {id}", id=target)


def _key(kind: str, target: str) -> str:
    return f"{_KEY_PREFIX}{kind} {target}"


def _is_awaited(db: Reader, run_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM run_steps WHERE link = ?", (run_id,)).fetchone())


def _has_streak(db: Reader, kind: str, target: str) -> bool:
    return bool(db.execute("SELECT 1 FROM failing WHERE key = ?", (_key(kind, target),)).fetchall())


def _last_failure_dismissed(db: Reader, kind: str, target: str) -> bool:
    row = db.execute(
        "SELECT dismissed_by FROM agent_runs INDEXED BY runs_by_state"
        " WHERE state = 'failed' AND target = ? AND kind = ? ORDER BY seq DESC LIMIT 1",
        (target, kind),
    ).fetchone()
    return bool(row and row[0])
