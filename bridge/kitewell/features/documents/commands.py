"""Bringing documents in, and looking at them."""

import sys
from collections import Counter
from collections.abc import Callable
from typing import BinaryIO
from urllib.parse import quote

import click

from kitewell.core.features import ExtensionPoint
from kitewell.interfaces.cli.given import chunks_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.output import output_option, refuse_terminal, written
from kitewell.interfaces.cli.session import Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, when
from kitewell_shared.tables import plain

INSPECTION_TEXTS = ExtensionPoint[Callable[[Json], list[str]]]("inspection_texts")
"""By a field of the inspection's result, such as `invoice`: the lines that show it."""


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="FILE...")
@with_session()
def ingest(session: Session, names: tuple[str, ...]) -> None:
    """Store files as documents. A folder gives all the files below it."""
    from kitewell.features.documents.uploading import gather, upload

    files, outcomes = gather(names)
    try:
        with click.progressbar(
            upload(session, files), len(files), show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as progress:
            for count, outcome in enumerate(progress, 1):
                outcomes.append(outcome)
                if count % 1000 == 0 and not sys.stderr.isatty():
                    say(f"{count} of {len(files)}")
    finally:  # what was stored is reported even if the bridge has gone
        _report(session, [{**outcome, "file": click.format_filename(outcome["file"])} for outcome in outcomes])
    if not files or any("error" in outcome for outcome in outcomes):
        sys.exit(1)


def _report(session: Session, outcomes: list[Json]) -> None:
    def word(outcome: Json) -> str:
        if "documentId" in outcome:
            return "duplicate" if outcome["duplicate"] else "new"
        return "skipped" if "skipped" in outcome else "failed"

    stored = [plain(f"{o['documentId']}  {word(o):9}  {o['file']}") for o in outcomes if "documentId" in o]
    session.show(outcomes, lambda _: "\n".join(stored))
    for outcome in outcomes:
        if reason := outcome.get("error") or outcome.get("skipped"):
            say(plain(f"{outcome['file']}: {word(outcome)}. {reason}"))
    counts = Counter(map(word, outcomes))
    say(", ".join(f"{count} {name}" for name, count in counts.items()) or "No file was ingested.")


documents = listing_group("documents")


documents.declare(
    "list",
    "GET /documents",
    "List documents, newest first.",
    limit_option,
    click.option("--name", "file_name", metavar="FILE", help="Only those that first came under this file name."),
    columns={
        "document": "documentId",
        "created": "createdAt:when",
        "channel": "channel",
        "type": "mediaType:24",
        "bytes": lambda document: document["size"],
        "name": "fileName",
    },
    done="No documents. `kitewell ingest FILE` brings one in.",
    offline=True,
)


@documents.command()
@click.argument("id", metavar="DOCUMENT")
@with_session(offline=True)
def show(session: Session, id: str) -> None:
    """Show a document, and each time that it arrived."""
    document = session.get(path("documents", id))
    history = reversed(session.pages(path("documents", id, "history"), 10_000))
    arrivals = [{"at": entry["at"], **entry["details"]} for entry in history if entry["action"] == "arrived"]
    lines = [
        f"{document['fileName']}: {document['mediaType']}, {document['size']:,} bytes",
        f"  SHA-256 {document['contentHash']}",
        *([f"  Taken from {document['parentId']}"] if document["parentId"] else []),
        *(f"  Arrived {when(a['at'])} by {a['channel']} as {a['fileName']}" for a in arrivals),
    ]
    session.show({**document, "arrivals": arrivals}, lambda _: "\n".join(map(plain, lines)))


@documents.command()
@click.argument("id", metavar="DOCUMENT")
@output_option
@with_session(offline=True)
def get(session: Session, id: str, output: str) -> None:
    """Write out a document's bytes."""
    refuse_terminal(output)
    with written(output) as target:
        session.download(path("documents", id, "content"), target)


@documents.command()
@click.argument("ids", nargs=-1, metavar="[DOCUMENT]...")
@click.option("--all", "everything", is_flag=True, help="Every document.")
@click.option("--channel", metavar="NAME", help="Those that first came by this channel.")
@click.option("--type", "media_type", metavar="TYPE", help="Those of this media type, such as application/pdf.")
@with_session()
def reprocess(
    session: Session, ids: tuple[str, ...], everything: bool, channel: str | None, media_type: str | None
) -> None:
    """Send stored documents through the robots and workflows again."""
    if bool(ids) == bool(everything or channel or media_type):
        raise click.UsageError("Either name documents, or choose them with --all, --channel or --type.")
    for id in ids:  # so that a wrong id stops all of them
        session.get(path("documents", id))
    answers = [session.post(path("documents", id, "reprocess")) for id in dict.fromkeys(ids)]
    answers = answers or [session.post("/documents:reprocess", channel=channel, mediaType=media_type)]
    count = sum(answer["documents"] for answer in answers)
    session.show({"documents": count}, lambda _: f"Queued {count} again. `kitewell runs` shows what becomes of them.")


documents.declare(
    "search",
    "GET /documents:search",
    "Find documents with all these words in their text or name, newest first.",
    click.argument("q", nargs=-1, metavar="[WORDS]...", callback=lambda _, __, words: " ".join(words)),
    click.option(
        "--type",
        metavar="TYPE",
        help="Only this type, such as invoice or contract.",
        callback=lambda _, __, type: type and "_".join(type.lower().replace("-", " ").split()),
    ),
    limit_option,
    columns={"document": "documentId", "type": "type", "name": "fileName:32", "text": "excerpt:100"},
    done="No match.",
    offline=True,
)
documents.declare(
    "text",
    "GET /documents/{document}/text",
    "Print the text that was read from a document.",
    done=lambda read: "\n".join(map(plain, read["text"].splitlines())),
    offline=True,
)


def _where_set_aside(files: list[Json]) -> str | None:
    if not files:
        return None
    folder = files[0]["path"].removesuffix(files[0]["contentHash"])
    return f"They are in {folder}. `kitewell documents take-in --all` makes documents of them."


documents.declare(
    "set-aside",
    "GET /documents:set-aside",
    "List the stored files that no document names, as after an older database was put back.",
    columns={"hash": "contentHash", "stored": "storedAt:when", "type": "mediaType:24", "bytes": lambda f: f["size"]},
    done="No file is set aside.",
    note=_where_set_aside,
    offline=True,
)


@documents.command("take-in")
@click.argument("hashes", nargs=-1, metavar="[HASH]...")
@click.option("--all", "everything", is_flag=True, help="Every file that is set aside.")
@with_session(offline=True)
def take_in(session: Session, hashes: tuple[str, ...], everything: bool) -> None:
    """Make documents of set-aside files, without starting robots or workflows."""
    session.timeout = None
    receipts = session.post("/documents:take-in", hashes=hashes, all=everything)
    session.show(receipts, lambda _: "\n".join(receipt["documentId"] for receipt in receipts))
    if receipts:
        say(f"Took in {len(receipts):,}. To run robots and workflows for them as well:")
        say("  kitewell documents reprocess --channel set-aside")
    else:
        say("No file is set aside.")


@documents.command()
@click.argument("hashes", nargs=-1, metavar="[HASH]...")
@click.option("--all", "everything", is_flag=True, help="Every file that is set aside.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_session(offline=True)
def discard(session: Session, hashes: tuple[str, ...], everything: bool, yes: bool) -> None:
    """Delete set-aside files for good."""
    if everything and not hashes and not yes:
        if not (hashes := tuple(file["contentHash"] for file in session.get("/documents:set-aside"))):
            say("No file is set aside.")
            return
        everything = False
        click.confirm(f"Delete all {len(hashes):,}? They may be the only copies.", abort=True, err=True)
    answer = session.post("/documents:discard", hashes=hashes, all=everything)
    session.show(answer, lambda _: f"Deleted {answer['files']:,}.")


def _inspection_text(found: Json) -> str:
    lines = [f"{found['type'].replace('_', ' ').capitalize()} ({found['mediaType']})"]
    if several := found.get("invoices"):
        for invoice in several:
            lines += ["", f"Pages {', '.join(map(str, invoice['pages']))}", *INSPECTION_TEXTS["invoice"](invoice)]
    elif field := next(filter(found.get, INSPECTION_TEXTS.keys()), None):
        lines += INSPECTION_TEXTS[field](found[field])
    elif statement := found.get("statement"):
        lines += [
            f"  {e['date']} {e['amount']:>12} {e['currency'] or ''}  {e['counterparty'] or '-'}  {e['reference'] or ''}"
            for e in statement["entries"]
        ]
        verdicts = {
            True: "The balances reconcile.",
            False: "The balances do not reconcile.",
            None: "It has no balances." if statement["statements"] else "No booking was read.",
        }
        lines += [f"  {line}" for line in (verdicts[statement["reconciles"]], *statement["review"])]
    else:
        if mail := found.get("mail"):
            lines += [f"  {name.capitalize()}: {mail[name]}" for name in ("from", "subject") if mail[name]]
            lines += [f"  Review: {reason}" for reason in mail["review"]]
            lines += [
                f"  {a['fileName']}{f' (skipped: {s})' if (s := a['skipped']) else ''}" for a in mail["attachments"]
            ]
        lines += ["", *(found["text"] or "It has no text that Kitewell reads.").splitlines()]
    return "\n".join(map(plain, lines))


@click.command()
@click.argument("file", type=click.File("rb"))
@with_session(offline=True)
def inspect(session: Session, file: BinaryIO) -> None:
    """Show what Kitewell reads from a file. Nothing is stored."""
    headers = {"X-Filename": quote(click.format_filename(file.name, shorten=True))}
    session.show(session.call("POST", "/inspect", content=chunks_of(file), headers=headers), _inspection_text)
