"""The core's own tables, declared for the registry as a feature's `objects.py` declares that feature's."""

from kitewell.core.links import ANY, GIVEN, Follow, Link
from kitewell.core.messages import Message
from kitewell.core.objects import CREATED_AT, ERASED, Kind, Objects, Personal, iso_time

EVENT_RUNS = Link("event", "run", "SELECT event_id, id FROM agent_runs")
RUN_APPROVALS = Link("run", "approval", "SELECT run_id, id FROM approvals")


def subject_approvals(kind: str) -> Link:
    """From an object of this kind to the approvals that are about it."""
    return Link(kind, "approval", "SELECT subject, id FROM approvals")


_EVENTS = "SELECT ref, id FROM event_objects JOIN events ON id = event_id WHERE name != 'run.requested'"
"""A request's event has no content of its own, and goes with its run."""
_RUNS = "SELECT ref, id FROM event_objects JOIN agent_runs USING (event_id)"
_DELIVERIES = "SELECT ref, id FROM delivery_objects JOIN outbox ON id = delivery_id"
_STEPS = (
    "(SELECT json_group_array(json_object('id', id, 'summary', summary, 'output', output)) FROM run_steps"
    " WHERE run = seq) AS steps"
)
_RUN_OF_STEP = "(SELECT id FROM agent_runs WHERE seq = run)"
_FILE_IN_USE = (
    "(+hash IN (SELECT hash FROM config_files) OR +hash IN (SELECT definition FROM agent_runs WHERE definition > ''))"
)
"""Kept off the index, so that the runs are read only if a file mentions the person."""

OBJECTS = Objects(
    traces=[
        Kind(
            "history entry",
            "history",
            title="kind || ' ' || action",
            key="seq",
            personal="details",
            exported=f"ref, {iso_time('at')} AS at, details",
            part_of="ref",
            erase_by="details = '{}'",
        ),
        Kind(
            "run",
            "agent_runs",
            title=f"target || ', ' || {iso_time('created_at')} || iif(finished_at IS NULL, ', not finished', '')",
            page="runs/{id}",
            personal="inputs summary produced trigger lane",
            exported=f"inputs, summary, produced, {_STEPS}",
            erase_first=[
                f"DELETE FROM events WHERE id IN (SELECT event_id FROM agent_runs WHERE id IN {GIVEN})"
                f" AND NOT EXISTS (SELECT 1 FROM agent_runs WHERE event_id = events.id AND id NOT IN {GIVEN})"
            ],
        ),
        Kind("event", "events", title=f"name || ', ' || {iso_time('at')}", exported="source, payload, body"),
        Kind(
            "approval",
            "approvals",
            title="title",
            page="approvals/{id}",
            personal="title details note votes",
            exported="state, details, note, votes",
            erase_by=f"title = '{ERASED}', details = '{{}}', note = NULL, votes = '[]'",
        ),
        Kind(
            "delivery",
            "outbox",
            title="printf('%s to %s', subject, endpoint)",
            page="deliveries/{id}",
            exported=f"state, {CREATED_AT}, content, last_error",
        ),
        Kind("alert", "alerts", title="''", key="key", exported="message"),
        Kind("alert message", "alert_news", title="''", key="key", exported="message"),
        Kind(
            "batch",
            "batches",
            title="name",
            personal="name",
            exported=f"target, {CREATED_AT}",
            erase_by=f"name = '{ERASED}'",
        ),
        Kind(
            "starting batch",
            "batches",
            title="name",
            exported="target",
            never_erased=Message("Its rows are still becoming runs. Plan anew after that."),
        ),
        Kind("old project file", "definitions", title="''", key="hash", exported="content", exported_by_line="content"),
        Kind(
            "project file",
            "definitions",
            title="coalesce((SELECT min(path) FROM config_files c WHERE c.hash = definitions.hash),"
            " 'an earlier version')",
            key="hash",
            exported="content",
            exported_by_line="content",
            never_erased=Message(
                "It is in use, or runs in the journal began with it. Edit the file, and plan anew once they are pruned."
            ),
        ),
        Kind(
            "user",
            "users",
            title="name",
            key="name",
            personal="name email deputy",
            exported=f"role, email, deputy, away_until, {CREATED_AT}",
            never_erased=Message("They have a role in the project. Remove the user first."),
        ),
        Kind(
            "token",
            "tokens",
            title="''",
            key="name",
            personal="name user",
            exported=CREATED_AT,
            never_erased=Message("The journal and the history name it as an actor."),
        ),
    ],
    links={
        EVENT_RUNS: Follow.ERASE,
        EVENT_RUNS.back: Follow.KEEP,
        RUN_APPROVALS: Follow.ERASE | Follow.KEEP,
        RUN_APPROVALS.back: Follow.ERASE | Follow.KEEP,
        Link(ANY, "approval", "SELECT ref, id FROM history JOIN approvals USING (run_id)"): Follow.TRAIL_BESIDE,
        Link(ANY, "event", _EVENTS): Follow.TRACE,
        Link(ANY, "run", _RUNS): Follow.TRACE,
        Link(ANY, "run", f"{_RUNS} WHERE +state IN ('queued', 'running', 'waiting')"): Follow.UNFINISHED,
        Link(ANY, "delivery", _DELIVERIES): Follow.TRACE,
        Link(ANY, "delivery", f"{_DELIVERIES} WHERE +state = 'pending'"): Follow.UNFINISHED,
    },
    personal=[
        Personal("events", "name payload body", "event", binary="body"),
        Personal("run_steps", "summary produced output cancelled", "run", _RUN_OF_STEP, binary="output"),
        Personal("loop_parts", "items", "run", _RUN_OF_STEP),
        Personal("event_waits", "value filter", "run", _RUN_OF_STEP),
        Personal("outbox", "subject content last_error", "delivery", binary="content"),
        Personal("alerts", "key message", "alert", "key", binary="message"),
        Personal("alert_news", "key message", "alert message", "key", binary="message"),
        Personal("batch_parts", "rows", "starting batch", "batch"),
        Personal("definitions", "content", "project file", "hash", _FILE_IN_USE, binary="content"),
        Personal("definitions", "content", "old project file", "hash", f"NOT {_FILE_IN_USE}", binary="content"),
    ],
    derived_tables="delivery_objects event_objects filtered_events locked_results",
    impersonal_tables="clock_logs config_files erasures event_keys failing generation history_in_force"
    " past_pauses pauses recent_starts runnable_reads secrets suspended_tokens",
)
