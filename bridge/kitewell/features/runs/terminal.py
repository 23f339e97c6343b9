"""How a command follows a run and prints it."""

import sys
from contextlib import suppress
from datetime import datetime

from kitewell.interfaces.cli.session import Failure, Session, path, say
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain


def took(record: Json) -> str | None:
    if not (record["startedAt"] and record["finishedAt"]):
        return None
    seconds = (
        datetime.fromisoformat(record["finishedAt"]) - datetime.fromisoformat(record["startedAt"])
    ).total_seconds()
    return f"{seconds:.2f} s" if seconds < 60 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def run_text(run: Json) -> str:
    lines = [f"{run['workflow'] or run['agentId']}: {run['state']}" + (f" in {took(run)}" if took(run) else "")]
    lines.append(f"  {run['held'] or run['summary']}")
    for step in run["steps"] if run["workflow"] else ():
        lines.append(f"  {step['id']}: {step['state']}")
        lines += [f"    {line}" for line in (step["output"] or "").splitlines()[-20:]]
    lines += [f"  {item['kind']} {item['ref']}  {item['label']}" for item in run["produced"]]
    lines.append(f"  Run {run['runId']}")
    if run["approvalId"]:
        lines.append(f"  Decide with `kitewell approve {run['runId']}` or `kitewell reject {run['runId']}`")
    elif run["state"] == "failed":
        lines.append(f"  See `kitewell logs {run['runId']}`")
    return "\n".join(plain(line) for line in lines if line.strip() not in ("", "Done"))


def at_rest(session: Session, run: Json) -> Json:
    """Wait until the run has ended, is held or waits for a person, and return it."""
    try:
        while not run["atRest"]:
            run = session.get(path("runs", run["runId"]), wait=30)
    except (Failure, KeyboardInterrupt):
        say(f"The run was accepted, and goes on without this command. See `kitewell runs {run['runId']}`.")
        raise
    return run


def finish_with(session: Session, run: Json, wait: bool = True) -> None:
    """Print a run, and exit with 1 if it ended without success."""
    run = at_rest(session, run) if wait else run
    session.show(run, run_text)
    if run["ok"] is False or (wait and run["held"]):
        sys.exit(1)


def say_if_halted(session: Session, *, pausable: bool) -> bool:
    """Tell the user if the project is stopped or paused, since what was just queued will not start."""
    with suppress(Failure):  # a step's token may not read the status
        status = session.get("/status")
        if status["state"] == "stopped":
            say(f"The project is stopped, so nothing happens until `kitewell project start {status['project']}`.")
            return True
        if status["state"] == "paused" and pausable:
            say("The project is paused, so schedules, webhooks and events wait until `kitewell resume`.")
            return True
    return False
