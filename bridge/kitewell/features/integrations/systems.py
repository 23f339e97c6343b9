"""The operations of monitor-systems. They remember which systems were failing, so that only a change is reported."""

from collections.abc import Sequence

from kitewell.core.change import Change
from kitewell.core.messages import Message, from_stored
from kitewell.core.operations import operation
from kitewell.core.outbox.alerts import active_alerts, clear_alert, raise_alert
from kitewell.core.principals import only_robot
from kitewell.core.robots.calls import RobotCall
from kitewell.features.integrations.records import SystemCheck

_MONITOR = only_robot("monitor-systems")


@operation(robots=_MONITOR)
async def check(call: RobotCall, min_free_mb: int, outbox_minutes: int, probes: dict[str, str]) -> list[SystemCheck]:
    from kitewell.features.integrations import health  # the robot's worker imports this module

    return await health.check(call.project, min_free_mb, outbox_minutes, probes)


@operation(robots=_MONITOR)
def report(change: Change, checks: Sequence[SystemCheck]) -> None:
    """Record what is failing. Alerts for channels and the outbox use the bridge's own keys, so none is sent twice."""
    tx, project = change.tx, change.project
    before: dict[str, str] = dict(tx.execute("SELECT key, name FROM failing_systems").fetchall())
    failing = {each.key: each for each in checks if each.problem}
    alerted = {alert.key for alert in active_alerts(tx)}
    for key in failing.keys() - before.keys():
        found = failing[key]
        tx.execute("INSERT INTO failing_systems (key, name) VALUES (?, ?)", (key, found.name))
        if key not in alerted:
            raise_alert(tx, project, key, found.finding())
        change.raise_event("system.failing", found.in_english())
    for key in before.keys() - failing.keys():
        tx.execute("DELETE FROM failing_systems WHERE key = ?", (key,))
        name = from_stored(before[key])
        if key in alerted:
            clear_alert(tx, project, key, Message("{name} is no longer failing.", name=name))
        change.raise_event("system.recovered", {"name": str(name)})
