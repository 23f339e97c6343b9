"""What becomes of a workflow's due slots: which runs stop, which slots run, and which are recorded as missed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby

from kitewell.core.clock import GAP
from kitewell.core.config.schedule import Action, CatchUp
from kitewell.core.config.schedule.entries import Entry
from kitewell.core.config.schedule.rules import DAY
from kitewell.core.engine import pauses, unfinished
from kitewell.core.engine.engine import Engine
from kitewell.core.engine.runs import NewRun
from kitewell.core.project import Project
from kitewell.core.records import Event, Origin
from kitewell.features.schedules import cursors, missed
from kitewell.features.schedules.timetable import joint_action
from kitewell_shared.transactions import Transaction

MOST_KEPT = 1000
MOST_COUNTED = 10_000
ACTOR = "schedule"

_Slots = dict[int, tuple[Entry, ...]]


@dataclass(frozen=True)
class Firing:
    project: Project
    engine: Engine
    local: tzinfo
    now: float
    started: float
    """Since when the schedules have been served."""

    def fire(self, tx: Transaction, entries: list[Entry]) -> None:
        """Handle the due slots of these entries of one workflow. Their cursors commit with the runs."""
        workflow_id = entries[0].workflow
        slots, uncounted = self._due(tx, {entry: cursors.advance(tx, entry, self.now) for entry in entries})
        actions = {slot: joint_action(slots[slot]) for slot in sorted(slots)}
        if stops := [slot for slot, action in actions.items() if action == "stop"]:
            self._stop(tx, workflow_id, stops[-1])
        if starts := {slot: action for slot, action in actions.items() if action != "stop"}:
            late = self._start(tx, workflow_id, starts, slots)
            for position, (reason, group) in enumerate(groupby(late, self._reason)):
                some = list(group)
                caught_up = sum(late[slot] for slot in some)
                missed.record(tx, self.project, workflow_id, reason, some, caught_up, uncounted and position == 0)

    def _start(self, tx: Transaction, workflow_id: str, starts: Mapping[int, Action], slots: _Slots) -> dict[int, bool]:
        """Queue the slots that the policy keeps. Returns the missed ones, each with whether it is caught up."""
        catch_up = self._catch_up(workflow_id)
        policy = catch_up.policy if catch_up else None
        room = MOST_KEPT if policy == "all" else 1
        wanted = [s for s in starts if self._on_time(s) or (catch_up and s >= self.now - catch_up.window)]
        restart = max((slot for slot in wanted if starts[slot] == "restart"), default=0)
        wanted = [slot for slot in wanted if slot >= restart]

        busy = self._busy(tx, workflow_id, policy, restart)
        if policy in ("all", "latest"):
            chosen = wanted[-room:]
        elif busy:
            chosen = []
        else:
            chosen = wanted[:1]
        prompt = chosen[0] if chosen and not busy and self._on_time(chosen[0]) else None
        queued = {slot for slot in chosen if self._queue(tx, slot, slots[slot], urgent=slot == prompt)}
        if queued:
            self._drop_waiting(tx, workflow_id, room, restart, catch_up or CatchUp())
            if restart:  # one that starts nothing stops nothing, or it would leave nothing running
                self._stop(tx, workflow_id, restart)

        had_run = set(chosen) - queued
        return {slot: slot in queued for slot in starts if slot != prompt and slot not in had_run}

    def _due(self, tx: Transaction, done: dict[Entry, float]) -> tuple[_Slots, bool]:
        """The slots up to now but for paused time, from the newest back, and whether older ones went uncounted."""
        oldest = min(done.values())
        paused = pauses.periods_after(tx, next(iter(done)).workflow, oldest)
        slots: _Slots = {}
        until, span = self.now, DAY
        while until > max(oldest, self.now - cursors.LOOK_BACK) and len(slots) < MOST_COUNTED:
            for entry, after in done.items():
                for slot in entry.rule.between(max(after, until - span), until, self.local):
                    if not (paused and any(since <= slot <= end for since, end in paused)):
                        slots[slot] = (*slots.get(slot, ()), entry)
            until, span = until - span, min(span * 2, 32 * DAY)
        return slots, until > oldest

    def _catch_up(self, workflow_id: str) -> CatchUp | None:
        file = self.engine.catalog.workflows.get(workflow_id)
        own, project = file.workflow.catch_up if file and file.workflow else None, self.project.settings.catch_up
        setting = project if own is None or (own is True and project) else own
        return CatchUp() if setting is True else setting or None

    def _on_time(self, slot: float) -> bool:
        return slot >= self.now - GAP and self._reason(slot) == "still running"

    def _reason(self, slot: float) -> missed.Reason:
        """Why a slot was missed, if it was."""
        if slot < self.started <= self.now:
            return "not running"
        return "asleep" if slot < self.now - GAP else "still running"

    def _stop(self, tx: Transaction, workflow_id: str, slot: int) -> None:
        """Cancel the workflow's runs that started before the slot. The next slot starts once they have ended."""
        for run_id, started_at in unfinished.started(tx, workflow_id).items():
            if started_at < slot:
                self.engine.transitions.cancel(tx, run_id, ACTOR)
                self.engine.queues.put_ahead(tx, _lane(workflow_id), run_id)

    @staticmethod
    def _busy(tx: Transaction, workflow_id: str, policy: str | None, restart: int) -> bool:
        """Whether a new slot finds a run that it does not replace: an earlier slot's or, with `skip`, any."""
        replaces_waiting = bool(restart) or policy == "latest"
        if unfinished.lane_has_run(tx, _lane(workflow_id), restart, or_not_started=not replaces_waiting):
            return True
        return policy == "skip" and any(at >= restart for at in unfinished.started(tx, workflow_id).values())

    def _queue(self, tx: Transaction, slot: int, entries: tuple[Entry, ...], urgent: bool) -> bool:
        """Queue a slot's run, and return whether the slot is new."""
        workflow_id, at = entries[0].workflow, entries[0].local_time(slot, self.local)
        lane, keys = _lane(workflow_id), [str(slot)]
        if all(entry.rule.fixed and not entry.rule.timezone for entry in entries):
            keys.append(f"{at:%Y-%m-%d %H:%M}")  # after a journey west, 09:00 comes again on the same day
        event = Event("schedule.due", {"scheduledAt": at.isoformat()}, lane, tuple(keys))
        run = NewRun(
            "workflow", workflow_id, Origin.SCHEDULE, "schedule", ACTOR, urgent=urgent, lane=lane, scheduled_at=slot
        )
        return not self.engine.dispatch.record(tx, event, [run]).duplicate

    def _drop_waiting(self, tx: Transaction, workflow_id: str, room: int, restart: int, catch_up: CatchUp) -> None:
        """Cancel slots that have not begun and are too many, have waited out the window, or precede a restart."""
        waiting = unfinished.waiting_in_lane(tx, _lane(workflow_id))
        for place, (run_id, slot, queued_at) in enumerate(waiting):
            if place >= room or slot < restart or queued_at < self.now - catch_up.window:
                self.engine.transitions.cancel(tx, run_id, f"{ACTOR}, for a newer slot")


def _lane(workflow_id: str) -> str:
    return f"schedule {workflow_id}"
