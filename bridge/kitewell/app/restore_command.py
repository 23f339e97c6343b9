"""`kitewell restore`."""

import sys
from typing import BinaryIO

import click

from kitewell.features.backup.commands import MAX_NAMED, as_json, ask_passphrase, say_gaps
from kitewell.interfaces.cli.session import Session, reported, say, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--check", is_flag=True, help="Only check its databases and contents, and say what it holds.")
@click.option(
    "--trial", is_flag=True, help="Restore it to look at. It takes nothing over, and fetches and sends nothing."
)
@click.option("--allow-access", is_flag=True, help="Keep its tokens, hook URLs and passwords working.")
@with_session()
def restore(session: Session, file: BinaryIO, check: bool, trial: bool, allow_access: bool) -> None:
    """Bring a backup back into an empty home. Asks for its passphrase."""
    from kitewell.app import restore
    from kitewell.features.backup.file_check import check_backup

    if file is sys.stdin.buffer or not file.seekable():
        raise click.UsageError("A backup cannot be read from a pipe. Save it to a file, and name that.")
    with reported():
        if check:
            contents = as_json(check_backup(file, ask_passphrase(), session.home.root))
            say_gaps(contents)
            verdict = "incomplete" if contents["damage"] else "whole"
            session.show(contents, lambda _: f"The backup is {verdict}. It holds {_described(contents)}.")
            sys.exit(bool(contents["damage"]))
        restore.require_empty(session.home)
        passphrase = ask_passphrase()
        contents = as_json(check_backup(file, passphrase, session.home.root))
        file.seek(0)
        restored = as_json(restore.restore(session.home, file, passphrase, trial=trial, allow_access=allow_access))
    restored["contents"]["damage"] = contents["damage"]
    contents = restored["contents"]
    say_gaps(contents)
    session.show(restored, lambda _: plain(f"Restored {_described(contents)}, in {restored['home']}"))
    if contents["damage"]:
        say("The backup was incomplete. `kitewell verify` says what is missing, and how to mend it.")
    for name, held in restored["held"].items():
        if held["runs"]:
            say(f"Runs held for you: {held['runs']}. See `kitewell approvals --project {name}`.")
        if held["deliveries"]:
            say(f"Deliveries held for you: {held['deliveries']}. See `kitewell outbox --project {name}`.")
    _say_suspended(restored["suspended"], contents["gateway"])
    if restored["passwordsRemoved"]:
        say("Users need new passwords. Check `kitewell user list`, then `kitewell open --user NAME --print` for each.")
    if trial:
        say("`kitewell up` starts this trial. It uses no gateway, folder, mailbox or schedule, and its outbox rests.")
        return
    say("Stop the old bridge if it still runs, and start this one with `kitewell up`.")
    if contents["gateway"]:
        say(plain(f"It takes over at {contents['gateway']}, and fetches what waits there."))


def _say_suspended(by_project: Json, gateway: str | None) -> None:
    for name, suspended in by_project.items():
        if suspended:
            named = ", ".join(f"{each['kind']} {each['name']}" for each in suspended[:MAX_NAMED])
            more = f" and {len(suspended) - MAX_NAMED} more" if len(suspended) > MAX_NAMED else ""
            say(plain(f"Suspended, since they may have been revoked after the backup: {named}{more}."))
            first = "The gateway releases those that it knows to be valid. " if gateway else ""
            say(plain(f"{first}`kitewell access --project {name}` lists those that wait for you."))


def _described(contents: Json) -> str:
    return f"{', '.join(contents['projects'])} as of {contents['madeAt'][:16].replace('T', ' ')} UTC"
