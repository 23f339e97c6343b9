"""Bringing documents in, and looking at them."""

import sys
from collections import Counter
from collections.abc import Callable
from typing import BinaryIO
from urllib.parse import quote

import click

from kitewell.core.features import ExtensionPoint
from kitewell.features.documents import set_aside_commands
from kitewell.interfaces.cli.given import chunks_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.output import output_option, refuse_terminal, written
from kitewell.interfaces.cli.session import Columns, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, short, when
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


@documents.command("list")
@limit_option
@click.option("--name", metavar="FILE", help="Only those that first came under this file name.")
@with_session(offline=True)
def list_documents(session: Session, limit: int, name: str | None) -> None:
    """List documents, newest first."""
    columns: Columns = {
        "document": lambda d: d["documentId"],
        "created": lambda d: when(d["createdAt"]),
        "channel": lambda d: d["channel"],
        "type": lambda d: short(d["mediaType"], 24),
        "bytes": lambda d: d["size"],
        "name": lambda d: d["fileName"],
    }
    found = session.pages("/documents", limit, fileName=name)
    session.show_table(found, columns, "No documents. `kitewell ingest FILE` brings one in.")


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


@documents.command()
@click.argument("words", nargs=-1)
@click.option("--type", metavar="TYPE", help="Only this type, such as invoice or contract.")
@limit_option
@with_session(offline=True)
def search(session: Session, words: tuple[str, ...], type: str | None, limit: int) -> None:
    """Find documents with all these words in their text or name, newest first."""
    columns: Columns = {
        "document": lambda hit: hit["documentId"],
        "type": lambda hit: hit["type"],
        "name": lambda hit: short(hit["fileName"], 32),
        "text": lambda hit: short(hit["excerpt"], 100),
    }
    wanted = type and "_".join(type.lower().replace("-", " ").split())
    session.show_table(session.pages("/documents:search", limit, q=" ".join(words), type=wanted), columns, "No match.")


@documents.command()
@click.argument("id", metavar="DOCUMENT")
@with_session(offline=True)
def text(session: Session, id: str) -> None:
    """Print the text that was read from a document."""
    session.show(session.get(path("documents", id, "text")), lambda t: "\n".join(map(plain, t["text"].splitlines())))


for command in set_aside_commands.COMMANDS:
    documents.add_command(command)


def _inspection_text(found: Json) -> str:
    lines = [f"{found['type'].replace('_', ' ').capitalize()} ({found['mediaType']})"]
    if field := next(filter(found.get, INSPECTION_TEXTS.keys()), None):
        lines += INSPECTION_TEXTS[field](found[field])
    elif statement := found.get("statement"):
        lines += [
            f"  {e['date']} {e['amount']:>12} {e['currency'] or ''}  {e['counterparty'] or '-'}  {e['reference'] or ''}"
            for e in statement["entries"]
        ]
        verdicts = {
            True: "The balances reconcile.",
            False: "The balances do not reconcile.",
            None: "It has no balances.",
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
