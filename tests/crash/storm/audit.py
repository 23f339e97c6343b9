"""Holds what a storm has left against what was accepted. Each finding is a broken promise, with the items it hit."""

import hashlib
import json
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime

import psutil

from tests.crash.storm import graphs
from tests.crash.storm.feeds import body_of, content_of
from tests.crash.storm.stores import unsound

_EVENTS = """
SELECT e.id, CASE e.name
    WHEN 'webhook.received' THEN json_extract(CAST(body AS TEXT), '$.item')
    WHEN 'storm.item' THEN json_extract(payload, '$.item')
    WHEN 'document.created' THEN replace(json_extract(payload, '$.fileName'), '.txt', '')
    WHEN 'schedule.due' THEN 'schedule-' || json_extract(payload, '$.scheduledAt') END AS item
FROM events e WHERE item NOT NULL
"""


def audit(site, accepted, unsure):
    """Call it once the servers have stopped. `unsure` items got no answer, and may have been taken."""
    events = site.bridge.sql(_EVENTS)
    arrived = Counter(item for _, item in events)
    due = accepted | (unsure & arrived.keys()) | _slots(site)
    runs = Counter(
        site.bridge.sql("SELECT event_id FROM agent_runs WHERE target IN ('note', 'hook', 'ask', 'minutes')")
    )
    tasks = Counter(title for (title,) in site.bridge.sql("SELECT title FROM tasks WHERE kind = 'storm'"))
    copies = site.bridge.sql("SELECT replace(file_name, '.copy', '') FROM documents WHERE file_name GLOB '*.copy'")
    findings = {
        **_once("event", arrived, due),
        **_once("run", Counter(item for id, item in events for _ in range(runs[id,])), due),
        **_once("task", tasks, due),
        **_once("robot's document", Counter(item for (item,) in copies), {i for i in due if i.endswith("0")}),
        **_once("delivery id", _delivery_ids(site), due),
        **_once("command's run id", _commands(site), {i for i in due if i.startswith(("webhook", "once", "large"))}),
        **_once("run of an upload", _uploads(site), {i for i in due if i.startswith("file")}),
        "damaged bodies": _damaged_bodies(site),
        "runs that did not succeed": site.bridge.sql(
            "SELECT target, state, summary, held FROM agent_runs WHERE state != 'succeeded' AND target IN"
            " ('note', 'hook', 'files', 'ask', 'minutes', 'mail-accept', 'graph', 'child', 'burst')"
            " OR state NOT IN ('succeeded', 'declined') AND (target, state) != (?, 'failed')",
            graphs.MAY_FAIL,
        ),
        "runs that were doubled": site.bridge.sql(
            "SELECT target, event_id FROM agent_runs GROUP BY event_id, kind, target HAVING count(*) > 1"
        ),
        "damaged documents": list(_damaged(site, due)),
        "left at the source": _left_at_source(site),
        "files left": _litter(site),
        "processes left": list(_processes(site)),
        "unsound databases": [*unsound(site.database), *site.store.damage()],
        "tracebacks": [text[:3000] for server in site.servers for text in server.log.split("Traceback")[1:]],
    }
    for what, (counts, wanted) in graphs.expectations(site, events).items():
        findings |= _once(what, counts, wanted)
    return {promise: hits for promise, hits in findings.items() if hits}


def _once(what, counts, due):
    return {
        f"no {what}": sorted(due - counts.keys()),
        f"more than one {what}": sorted(item for item, count in counts.items() if count > 1),
        f"unasked {what}": sorted(counts.keys() - due),
    }


def _uploads(site):
    sql = "SELECT json_extract(payload, '$.fileName') FROM events e JOIN agent_runs ON event_id = e.id WHERE target = ?"
    return Counter(name.removesuffix(".txt") for (name,) in site.bridge.sql(sql, "files"))


def _damaged_bodies(site):
    sql = "SELECT json_extract(CAST(body AS TEXT), '$.item') AS item, body FROM events WHERE item GLOB 'large-*'"
    return [item for item, body in site.bridge.sql(sql) if body != body_of(item).encode()]


def _slots(site):
    minutes = range(site.first_slot, int(site.last_slot) + 1, 60)
    return {f"schedule-{datetime.fromtimestamp(minute, UTC).isoformat()}" for minute in minutes}


def _delivery_ids(site):
    sent = defaultdict(set)
    for request in site.receiver.requests:
        if request.path != "/graph" and len(request.body) == int(
            request.headers["content-length"]
        ):  # or its line was cut
            task = json.loads(request.body)["data"]
            if task["kind"] == "storm":
                sent[task["title"]].add((request.headers["webhook-id"], request.body))
    return {item: len(versions) for item, versions in sent.items()}


def _commands(site):
    """A command may run again, but only under its run's id."""
    return {
        file.name: len(ids) for file in site.bridge.folder.glob("commands/*") if (ids := set(file.read_text().split()))
    }


def _damaged(site, due):
    for name, digest in site.bridge.sql("SELECT file_name, content_hash FROM documents"):
        path = site.state / "projects/default/documents" / digest[:2] / digest
        content, item = path.read_bytes() if path.exists() else b"", name.removesuffix(".txt")
        if hashlib.sha256(content).hexdigest() != digest or (item in due and content != content_of(item).encode()):
            yield name


def _left_at_source(site):
    waiting = ["a request"] * site.store.count("messages")
    waiting += ["a large request"] * site.store.count("large_messages")
    waiting += ["a miscounted backlog"] * site.store.count("devices WHERE waiting != 0 OR waiting_bytes != 0")
    return [*waiting, *(path.name for path in site.inbox.glob("*.*")), *(["a mail"] * len(site.mailbox.mails()))]


def _litter(site):
    patterns = ("projects/*/scratch/*", "**/*.tmp", "**/*.draft", "bridge.json")
    return [str(path) for pattern in patterns for path in site.state.glob(pattern)] + site.payload_files()


def _processes(site):
    """Commands run in the project's folder, and workers in its scratch."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith((str(site.bridge.home), str(site.state))):
                yield process.cmdline()
