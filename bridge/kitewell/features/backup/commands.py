"""The commands `backup`, `backups` and `verify`."""

import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import click

from kitewell.core.messages import plural
from kitewell.interfaces.cli.groups import listing_group
from kitewell.interfaces.cli.output import drafted, refuse_terminal, written
from kitewell.interfaces.cli.session import Failure, Session, read_hidden, reported, say, with_session
from kitewell.interfaces.cli.wording import Json, when
from kitewell_shared.tables import plain

MAX_NAMED = 10
"""So many files that are not in a backup are named. --json has them all."""


@click.command()
@click.argument("file", required=False)
@click.option("--output", "-o", metavar="FILE", help="The same as FILE.")
@with_session(offline=True)
def backup(session: Session, file: str | None, output: str | None) -> None:
    """Write every project, with keys and secrets, to one encrypted file. Asks for a passphrase.

    FILE may be a folder, or - for standard output. By default the file is named by the time.
    """
    from kitewell.features.backup.encryption import is_backup
    from kitewell.features.backup.format import incomplete_name, note_losses, read_back

    file = output or file or os.curdir
    if os.path.isdir(file):
        file = os.path.normpath(os.path.join(file, time.strftime("kitewell-%Y%m%d-%H%M%S.kwbackup")))
    refuse_terminal(file)
    if file != "-" and os.path.isfile(file) and os.path.getsize(file) and not is_backup(Path(file)):
        raise Failure(f"{file} is not a backup, so it is not replaced. Choose another name.")
    if not session.home.project_names():
        raise Failure(f"{session.home.root} has no projects to back up. KITEWELL_HOME names another home.")
    passphrase = ask_passphrase()
    if sys.stdin.isatty() and passphrase != read_hidden("The same again"):
        raise click.UsageError("The two passphrases differ.")
    session.timeout = None
    if file == "-" or (os.path.exists(file) and not os.path.isfile(file)):  # a pipe, which cannot be read back
        with written(file) as target:
            target.writelines(session.chunks(session.open("POST", "/backup", body={"passphrase": passphrase})))
        return
    with drafted(file) as draft, reported():
        answer = session.open("POST", "/backup", body={"passphrase": passphrase, "allowIncomplete": True})
        draft.file.writelines(session.chunks(answer))
        label = read_back(draft.file, passphrase)
        note_losses(label, draft.target, passphrase)
        contents = as_json(label.contents)
        if contents["damage"]:
            draft.target = incomplete_name(draft.target)
    say_gaps(contents)
    if contents["damage"]:
        session.show({"file": str(draft.target), **contents}, lambda _: "")
        raise Failure(
            f"The backup is incomplete, so {file} was not written. All that could be saved is in {draft.target}."
            " `kitewell verify` says how to mend the rest."
        )
    session.show({"file": file, **contents}, lambda _: file)
    say(f"Backed up and checked: {', '.join(contents['projects'])}. Without the passphrase, no one can restore it.")


backups = listing_group("backups")


@backups.command("list")
@with_session(offline=True)
def list_backups(session: Session) -> None:
    """Show the automatic backups, newest first. It exits with 1 if the last attempt failed."""
    status = session.get("/backups")
    session.show(status, lambda _: "\n".join(map(plain, status["files"])))
    if not status["enabled"]:
        say("Automatic backups are not set up. Add `backup: {to: FOLDER}` to device.yaml, or use the console.")
    elif status["lastError"]:
        say(plain(status["lastError"]))
        sys.exit(1)
    else:
        last = f"The last one was made {when(status['lastSuccess'])}." if status["lastSuccess"] else "None is made yet."
        say(f"{last} The next is due {when(status['nextAt'])}, if the bridge runs.")


@backups.command()
@with_session(offline=True)
def run(session: Session) -> None:
    """Make an automatic backup now."""
    session.timeout = None
    session.show(session.post("/backups:run"), lambda status: plain(status["files"][0]))
    say("Backed up and checked.")


@click.command()
@click.option("--mend", is_flag=True, help="Look for good copies in watched folders and automatic backups.")
@click.option(
    "--from",
    "sources",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Also look in this backup, folder or file.",
)
@click.option("--give-up", multiple=True, metavar="DOCUMENT", help="Accept that this document's content is lost.")
@with_session(offline=True)
def verify(session: Session, mend: bool, sources: tuple[Path, ...], give_up: tuple[str, ...]) -> None:
    """Read every database and stored content, and say what is damaged and how to mend it."""
    from kitewell.features.backup.encryption import is_backup

    if not session.home.project_names():
        raise Failure(f"{session.home.root} has no projects to verify. KITEWELL_HOME names another home.")
    passphrase = read_hidden("Passphrase") if any(path.is_file() and is_backup(path) for path in sources) else None
    session.timeout = None
    for document_id in give_up:
        session.post("/verify:give-up", id=document_id)
    findings = session.post("/verify", mend=mend, sources=list(map(str, sources)), passphrase=passphrase)
    session.show(findings, _described)
    if findings["givenUp"]:
        documents = plural(findings["givenUp"], "{count} document", "{count:,} documents")
        say(f"Given up as lost: the content of {documents}.")
    if findings["setAside"]:
        files = plural(findings["setAside"], "{count} file", "{count:,} files")
        say(f"Set aside: {files}. See `kitewell documents set-aside`.")
    if findings["damage"]:
        sys.exit(1)


def _described(findings: Json) -> str:
    lines = [f"Mended document {document_id}." for document_id in findings["mended"]]
    by_remedy = defaultdict(list)
    for found in findings["damage"]:
        where = f"Project {found['project']}" if found["documentId"] else found["path"]
        by_remedy[found["remedy"]].append(f"{where}: {found['problem']}")
    for remedy, problems in by_remedy.items():
        lines += [*problems, f"  {remedy}"]
    databases = plural(findings["databases"], "{count} database", "{count:,} databases")
    contents = plural(findings["contents"], "{count} stored content", "{count:,} stored contents")
    found = plural(len(findings["damage"]), "Found {count} problem", "Found {count:,} problems")
    verdict = found if findings["damage"] else "Nothing needs mending"
    return "\n".join(map(plain, [*lines, f"Read {databases} and {contents}. {verdict}."]))


def ask_passphrase() -> str:
    if passphrase := read_hidden("Passphrase"):
        return passphrase
    raise click.UsageError("No passphrase was given. Type it at the prompt, or pipe it in.")


def as_json(record: object) -> Json:
    import msgspec

    content: Json = msgspec.to_builtins(record)
    return content


def say_gaps(contents: Json) -> None:
    gaps = [f"{path}: {problem}" for path, problem in contents["damage"].items()]
    gaps += [f"Left out {path}. {reason}" for path, reason in contents["leftOut"].items()]
    gaps += [f"{path} is kept as a link. {target} is not in the backup." for path, target in contents["links"].items()]
    for gap in gaps[:MAX_NAMED]:
        say(plain(gap))
    if len(gaps) > MAX_NAMED:
        say(f"--json names {len(gaps) - MAX_NAMED} more.")
