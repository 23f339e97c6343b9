"""How a command follows a run and prints it."""

import json
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import groupby, islice, pairwise
from typing import Self

import click

from kitewell.interfaces.cli.session import Failure, Session, path, say
from kitewell.interfaces.cli.wording import Json, short
from kitewell_shared.tables import plain

_UNDER_WAY = ("queued", "running", "waiting")


def took(record: Json) -> str | None:
    if not (record["startedAt"] and record["finishedAt"]):
        return None
    seconds = (
        datetime.fromisoformat(record["finishedAt"]) - datetime.fromisoformat(record["startedAt"])
    ).total_seconds()
    return f"{seconds:.2f} s" if seconds < 60 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def counts_text(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in counts.items() if count)


def one_line(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def format_of(file_name: str) -> str:
    return "csv" if file_name.lower().endswith(".csv") else "json"


def retry_options(command: Callable[..., None]) -> Callable[..., None]:
    about = "Go on with the workflow's file as it is now, and keep the finished results."
    current = click.option("--current", is_flag=True, help=about)
    fresh = click.option("--fresh", is_flag=True, help="Start over at the first step, with the file as it is now.")
    return current(fresh(command))


class Progress:
    """Shows work under way on standard error. A terminal is redrawn in place, and a file is told every 5 seconds."""

    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty()
        self._height = 0
        self._shown = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._height:
            self._redraw([])

    def show(self, lines: list[str]) -> None:
        if self.is_live:
            self._redraw(lines)
        elif lines and time.monotonic() - self._shown >= 5:
            say("\n".join(lines))
            self._shown = time.monotonic()

    def _redraw(self, lines: list[str]) -> None:
        """Lines are not wrapped meanwhile, or the cursor would not find its way back."""
        back = f"\x1b[{self._height}A\r\x1b[J" if self._height else ""
        text = "".join(f"{line}\n" for line in lines)
        sys.stderr.write(f"{back}\x1b[?7l{text}\x1b[?7h")
        sys.stderr.flush()
        self._height = len(lines)


def _step_line(step: Json, above: Json | None) -> str:
    line = f"{step['id']}: {step['state'] or 'not run'}"
    if step["state"] != "skipped" and (duration := took(step)) and step["state"] != "waiting":
        line += f" in {duration}"
    if counts := step.get("counts"):
        ended = sum(count for state, count in counts.items() if state not in _UNDER_WAY)
        is_going = step["total"] and step["state"] in _UNDER_WAY
        line += f", {ended} of {step['total']} ended" if is_going else ""
        line += f": {counts_text(counts)}"
    elif step["state"] == "waiting" and step["summary"]:
        line += f": {short(step['summary'])}"
    notes = [step["name"]] if step.get("name") else []
    if above and step.get("needs", [above["id"]]) != [above["id"]]:
        notes.append(f"after {', '.join(step['needs'])}" if step["needs"] else "at once")
    notes += [f"{step['attempts']} attempts"] if step["attempts"] > 1 else []
    notes += [f"run {step['childRunId']}"] if step["childRunId"] else []
    return f"{line}  ({'; '.join(notes)})" if notes else line


def _branches(steps: list[Json], details: Callable[[Json], list[str]]) -> Iterator[str]:
    for above, step in pairwise([None, *steps]):
        assert step
        fork, stem = ("└─ ", "   ") if step is steps[-1] else ("├─ ", "│  ")
        yield fork + _step_line(step, above)
        yield from (f"{stem}  {line}" for line in details(step))
        yield from (stem + line for line in _branches(step.get("children", []), details))


def _tree(steps: list[Json], details: Callable[[Json], list[str]] = lambda _: []) -> list[str]:
    """A handler is shown once the run has reached it."""
    lines: list[str] = []
    for section, group in groupby(steps, lambda step: step.get("section", "steps")):
        some = list(group)
        if section == "steps":
            lines += _branches(some, details)
        elif any(step["state"] for step in some):
            lines += [f"{section}:", *_branches(some, details)]
    return [f"  {line}" for line in lines]


def tree_text(session: Session, run: Json) -> str:
    """Like `run_text`, with the whole tree of the run's steps."""
    return run_text(run, _steps_of(session, run))


def _steps_of(session: Session, run: Json) -> list[Json]:
    """Empty for a robot's run, and for someone who may start a run but not read its results."""
    with suppress(Failure):
        return list(session.get(path("runs", run["runId"], "steps"))) if run["workflow"] else []
    return []


def run_text(run: Json, steps: list[Json] | None = None) -> str:
    outputs = {step["id"]: step["output"] for step in run["steps"]}

    def details(step: Json) -> list[str]:
        if step["state"] == "skipped":
            return [short(step["summary"], 200)] if step["summary"] else []
        if step.get("isLoop") or step.get("children"):
            return []
        lines = (outputs.get(step["id"]) or "").splitlines()[-20:]
        is_told = step["summary"] in run["summary"]
        return (
            [*lines, short(step["summary"], 200)] if step["state"] in ("failed", "declined") and not is_told else lines
        )

    lines = [f"{run['workflow'] or run['agentId']}: {run['state']}" + (f" in {took(run)}" if took(run) else "")]
    lines.append(f"  {run['held'] or run['summary']}")
    lines += _tree(steps or run["steps"], details) if run["workflow"] else []
    lines += [f"  {name} = {short(one_line(value), 200)}" for name, value in (run["outputs"] or {}).items()]
    lines += [f"  {item['kind']} {item['ref']}  {item['label']}" for item in run["produced"]]
    lines.append(f"  Run {run['runId']}")
    if run["approvalId"]:
        lines.append(f"  Decide with `kitewell approve {run['runId']}` or `kitewell reject {run['runId']}`")
    elif run["ok"] is False:
        lines += [f"  See `kitewell logs {run['runId']}`"] if run["state"] == "failed" else []
        loops = (
            step["id"] for step in _flat(steps or []) if step["isLoop"] and step["state"] in ("failed", "declined")
        )
        lines += [f"  See `kitewell items {run['runId']} {loop} --failed`" for loop in islice(loops, 1)]
    return "\n".join(plain(line) for line in lines if line.strip() not in ("", "Done"))


def _flat(steps: list[Json]) -> Iterator[Json]:
    for step in steps:
        yield step
        yield from _flat(step["children"])


def _progress_lines(steps: list[Json], is_live: bool) -> list[str]:
    """The whole tree if it fits the terminal, and otherwise the steps under way. A file gets only the loops."""
    room = shutil.get_terminal_size().lines - 2
    if not (is_live and len(lines := _tree(steps)) <= room):
        busy = (step for step in _flat(steps) if step["state"] in _UNDER_WAY and (is_live or step["total"]))
        lines = [f"  {_step_line(step, None)}" for step in islice(busy, max(room, 1))]
    return list(map(plain, lines))


def at_rest(session: Session, run: Json) -> Json:
    """Wait until the run has ended, is held or waits for a person, and return it."""
    try:
        with Progress() as progress:
            route, pause = path("runs", run["runId"]), 0.3 if progress.is_live else 5
            while not run["atRest"]:
                run, began = session.get(route, wait=pause if run["workflow"] else 30), time.monotonic()
                if run["workflow"] and not (run["atRest"] or session.as_json):
                    progress.show(_progress_lines(_steps_of(session, run), progress.is_live))
                    pause = min(30, max(pause, 10 * (time.monotonic() - began)))  # each look counts every item
    except (Failure, KeyboardInterrupt):
        say(f"The run was accepted, and goes on without this command. See `kitewell runs {run['runId']}`.")
        raise
    return run


def finish_with(session: Session, run: Json, wait: bool = True) -> None:
    """Print a run, and exit with 1 if it ended without success."""
    run = at_rest(session, run) if wait else run
    session.show(run, partial(tree_text, session))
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
