"""The commands that show a project's status and an object's history."""

import click

from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.cli.groups import limit_option
from kitewell.interfaces.cli.session import Failure, Session, with_session
from kitewell.interfaces.cli.wording import Json, problem_text, when
from kitewell_shared.tables import plain, table


@click.command()
@with_session()
def status(session: Session) -> None:
    """Show the gateway, channels, queues and alerts."""
    session.timeout = 15
    try:
        session.show(session.get("/status"), _status_text)
    except Failure as failure:
        if not failure.status:
            session.show({"api": None, "relay": {"url": None, "connected": False}, "channels": []}, lambda _: "")
        raise


def _status_text(status: Json) -> str:
    relay = status["relay"]
    channels = [
        [c["kind"], c["name"], c["state"], when(c["lastSuccess"]), c["lastError"] if c["state"] == "failing" else None]
        for c in status["channels"]
    ]
    queues = [[q["name"], q["size"], q["running"], q["waiting"], q["held"]] for q in status["queues"]]
    connection = "connected" if relay["connected"] else "not connected"
    if relay["embedded"]:
        connection = f"embedded, {connection}"
    attention = [
        *(alert["message"] + (f" ({alert['count']}×)" if alert["count"] > 1 else "") for alert in status["alerts"]),
        *map(problem_text, status["problems"]),
        *(f"{channel['name']}: {note}" for channel in status["channels"] for note in channel["notes"]),
    ]
    parts = [
        f"Project  {status['project']} ({status['state']})\nHome     {status['home']}\nAPI      {status['api']}\n"
        f"Gateway  {relay['url']} ({connection})\n"
        f"Sleep    {_awake_text(status['keepAwake'])}",
        table(["channel", "name", "state", "last success", "error"], channels),
        table(["queue", "size", "running", "waiting", "held"], queues),
        "\n".join(["NEEDS ATTENTION", *map(plain, attention)]) if attention else "",
    ]
    return "\n\n".join(filter(None, parts))


def _awake_text(awake: Json) -> str:
    if awake["holding"]:
        return "prevented while this work lasts"
    if awake["error"]:
        return f"not prevented: {plain(awake['error'])}"
    return "allowed until a run works (keep_awake is on)" if awake["enabled"] else "allowed (keep_awake is off)"


history = declare(
    "history",
    "GET /history/{object}",
    "Show what happened to a document, a task or another object, newest first.",
    limit_option,
    columns={
        "at": "at:when",
        "what": "{kind} {action}",
        "by": "actor",
        "run": "runId",
        "details": lambda entry: ", ".join(f"{k}: {v}" for k, v in entry["details"].items() if v is not None),
    },
    done="Nothing yet.",
    offline=True,
)
