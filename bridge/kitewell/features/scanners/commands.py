"""Scanners and scanning."""

import sys
from contextlib import ExitStack
from typing import Any

import click

from kitewell.features.runs.terminal import at_rest, finish_with
from kitewell.interfaces.cli.output import written
from kitewell.interfaces.cli.session import Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, short
from kitewell_shared.tables import plain, table


def _device_text(device: Json) -> str:
    title = plain(f"{device['name']}  {device['vendor']} {device['model']} ({device['kind']})")
    rows = [[o["name"], o["value"] or "(inactive)", short(o["allowed"], 200)] for o in device["options"]]
    return f"{title}\n{plain(device['problem']) if device['problem'] else table(['option', 'now', 'takes'], rows)}"


@click.command()
@click.option("--test", "profile", metavar="SCANNER", help="Try a profile out, without moving paper.")
@with_session(offline=True)
def scanners(session: Session, profile: str | None) -> None:
    """List the scanners that SANE finds, and their options."""
    if profile:
        tried = session.post(path("scanners", profile, "test"))
        session.show(tried, lambda _: plain(tried["summary"]))
        sys.exit(not tried["ok"])
    devices = session.get("/scanners")
    if not devices:
        say("No scanner was found. Switch it on and connect it. A network scanner needs the package sane-airscan.")
    session.show(devices, lambda _: "\n\n".join(map(_device_text, devices)))


@click.command()
@click.argument("scanner", required=False)
@click.option("--source", type=click.Choice(["auto", "flatbed", "feeder", "duplex"], case_sensitive=False))
@click.option("--resolution", type=click.IntRange(25, 1200), metavar="DPI")
@click.option("--mode", type=click.Choice(["color", "gray", "lineart"], case_sensitive=False))
@click.option("--paper", metavar="SIZE", help="Such as a4, letter, or 80x200 in millimetres.")
@click.option("--remove-blank/--keep-blank", default=None, help="Whether to leave out blank pages.")
@click.option("--manual-duplex", is_flag=True, help="Scan the fronts, ask to turn the stack, and scan the backs.")
@click.option("--side", type=click.Choice(["fronts", "backs"]), help="One half of --manual-duplex.")
@click.option(
    "--print-separator",
    "separator",
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Scan nothing, but write a separator sheet as PDF: to FILE, a pipe, or separator.pdf.",
)
@with_session()
def scan(session: Session, manual_duplex: bool, separator: str | None, side: str | None, **settings: Any) -> None:
    """Scan a page or a stack into a document. SCANNER is a profile in project.yaml, or a device."""
    if separator is not None:
        return _write_separator(separator or ("separator.pdf" if sys.stdout.isatty() else "-"))
    if manual_duplex and side:
        raise click.UsageError("--manual-duplex scans both sides. Leave out --side.")
    settings["removeBlank"] = settings.pop("remove_blank")
    run = _scan(session, side="fronts" if manual_duplex else side, **settings)
    if manual_duplex and run["ok"]:
        say("Turn the whole stack over, put it into the feeder, and press Enter.")
        if sys.stdin.readline():
            run = _scan(session, side="backs", **settings)
        else:
            run |= {"ok": False}
    return finish_with(session, run)


def _scan(session: Session, **settings: Any) -> Json:
    run = session.post("/scanners:scan", wait=0, **settings)
    route = path("runs", run["runId"])
    try:
        with ExitStack() as stack:  # a connection of its own, which Ctrl-C leaves in the middle of an answer
            following = Session(click.get_current_context().meta, stack)
            following.timeout = None  # it may wait long for another scan to end
            following.download(f"{route}/logs", sys.stderr.buffer, follow="true")
    except KeyboardInterrupt:
        say("Stopping. The pages so far are kept for review.")
        run = session.post(f"{route}/cancel")
    return at_rest(session, run)


def _write_separator(name: str) -> None:
    from kitewell.formats.separators import separator_sheet

    with written(name) as file:
        file.write(separator_sheet())
    if name != "-":
        say(f"Wrote {name}. Print it, and put a copy between the documents of a stack.")
