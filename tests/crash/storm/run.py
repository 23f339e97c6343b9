"""One storm from start to end: feed, strike, let it settle, and audit."""

import random
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

from tests.crash.storm.audit import audit
from tests.crash.storm.faults import Faults
from tests.crash.storm.feeds import Feeds
from tests.crash.storm.site import site_in
from tests.support.disks import SizeLimit

_BUSY = """
SELECT (SELECT count(*) FROM agent_runs WHERE finished_at IS NULL)
    + (SELECT count(*) FROM outbox WHERE state = 'pending') + (SELECT count(*) FROM mailbox_chores)
"""


@dataclass(frozen=True)
class Plan:
    items: int
    """So many are accepted, at least."""
    kills: int
    seed: int = 1
    patience: float = 90
    """Seconds without progress, after the last fault, at which what is left counts as stuck."""
    mount: bool = True
    postgres: bool = False
    """Two nodes on PostgreSQL, in place of one on SQLite."""
    env: dict = field(default_factory=dict)
    """Added to the bridge's environment."""


@dataclass(frozen=True)
class Report:
    accepted: Counter
    faults: Counter
    retried: int
    """None on a tmpfs. See `_retry_failed`."""
    repeats: Counter
    answers: Counter
    """Who answered the senders that waited."""
    disk: str
    findings: dict


def storm(folder, plan, progress=lambda _: None):
    with site_in(folder, 48 + plan.items // 8, plan.mount, plan.postgres) as site:
        site.bridge.env |= plan.env
        slots = min(max(plan.items // 20, 1), 900)
        site.open(slots)
        faults, items = Faults(site, random.Random(plan.seed)), plan.items - slots
        with closing(Feeds(site, plan.seed)) as feeds:
            while faults.kills < plan.kills:
                feeds.offer(min(items, items * (faults.kills + 2) // plan.kills))
                faults.strike()
                progress(f"{faults.kills} kills, {len(feeds.accepted)} accepted")
            feeds.offer(items)
            retried = _settle(site, feeds, plan.patience, progress)
            feeding = {
                "senders that were refused": feeds.errors,
                "senders that are stuck": [f"{feeds.waiting} items"] * bool(feeds.waiting),
            }
        for server in site.servers:
            server.stop()
        findings = audit(site, feeds.accepted, feeds.unsure) | {what: hits for what, hits in feeding.items() if hits}
        for path in site.payload_files():
            path.unlink()
        accepted = Counter(item.partition("-")[0] for item in feeds.accepted)
        accepted["schedule"] = (site.last_slot - site.first_slot) // 60 + 1
        return Report(accepted, faults.counts, retried, _repeats(site), feeds.answers, site.disk.kind, findings)


def _settle(site, feeds, patience, progress):
    retried, least, since = 0, None, time.monotonic()
    site.last_slot = site.end_schedule()
    while time.monotonic() < since + patience:
        left = _outstanding(site, feeds)
        if isinstance(site.disk, SizeLimit) and (again := _retry_failed(site.bridge)):
            retried, left = retried + again, left + again
        if not left:
            break
        if least is None or left < least:
            least, since = left, time.monotonic()
            progress(f"{left} things outstanding")
        time.sleep(0.2)
    return retried


def _retry_failed(bridge):
    """Unlike a full disk, a limit on size also hits commands and workers, and looks like a fault of their own."""
    failed = bridge.sql("SELECT id FROM agent_runs WHERE state = 'failed' AND parent IS NULL")
    for (run_id,) in failed:
        assert bridge.api("POST", f"/runs/{run_id}/retry", {}).status < 300
    return len(failed)


def _outstanding(site, feeds):
    """Counted in the order in which work flows, so that nothing slips past the count."""
    left = feeds.waiting + len(list(site.inbox.glob("*.txt"))) + site.mails_waiting()
    return left + site.store.count("messages") + site.store.count("large_messages") + site.bridge.sql(_BUSY)[0][0]


def _repeats(site):
    """Shows that the faults met work under way."""
    ids = Counter(request.headers["webhook-id"] for request in site.receiver.requests if request.path != "/graph")
    [(steps,)] = site.bridge.sql("SELECT count(*) FROM run_steps WHERE interrupts > 0")
    return Counter({"steps": steps, "deliveries": sum(count > 1 for count in ids.values())})
