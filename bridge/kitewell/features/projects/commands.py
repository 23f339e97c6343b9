"""The device's projects."""

import json
import os
from typing import BinaryIO

import click

from kitewell.interfaces.cli.given import chunks_of
from kitewell.interfaces.cli.groups import listing_group
from kitewell.interfaces.cli.output import refuse_terminal, written
from kitewell.interfaces.cli.session import Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain

project = listing_group("project")


def _project_text(info: Json) -> str:
    return plain(f"Project {info['name']} is {info['state']}. Its files are in {info['folder']}")


def _chosen(session: Session, name: str | None, *, from_git: bool = False) -> str:
    if name := name or session.project:
        return name
    infos = session.get("/projects")
    names: list[str] = [info["name"] for info in [each for each in infos if from_git and each["fromGit"]] or infos]
    if len(names) > 1:
        raise click.UsageError(f"Say which project: {', '.join(names)}.")
    return names[0]


def _switch(verb: str, about: str) -> None:
    @project.command(verb, help=about)
    @click.argument("name", required=False)
    @with_session(offline=True)
    def switch(session: Session, name: str | None) -> None:
        session.show(session.post(path("projects", _chosen(session, name), verb)), _project_text)


_switch("start", "Start a project. What was held for it runs.")
_switch("stop", "Stop a project. Its webhooks are held for it.")
project.declare(
    "list",
    "GET /projects",
    "List the projects.",
    columns={
        "project": "name",
        "state": "state",
        "workflows": "workflows",
        "robots": "robots",
        "unfinished": "unfinishedRuns",
        "problem": "problem",
    },
    done="No projects.",
    offline=True,
)
project.declare(
    "create",
    "POST /projects",
    "Create a project with the starter files.",
    click.argument("name"),
    done=_project_text,
    offline=True,
)
project.declare(
    "rename",
    "POST /projects/{old}/rename",
    "Rename a project. Its state, URLs and waiting requests follow.",
    click.argument("to", metavar="NEW"),
    done=_project_text,
    offline=True,
)


@project.command()
@click.argument("url", metavar="GIT_URL")
@click.argument("name", required=False)
@click.option("--name", "--as", "named", metavar="NAME", help="In place of the repository's name.")
@click.option("--branch", "-b", metavar="NAME", help="In place of its main branch.")
@with_session(offline=True)
def clone(session: Session, url: str, name: str | None, named: str | None, branch: str | None) -> None:
    """Make a project from a git repository. It arrives paused."""
    session.timeout = None
    url = os.path.abspath(url) if os.path.exists(url) else url  # the bridge runs in another folder
    changes = session.post("/projects:clone", url=url, name=named or name or session.project, branch=branch)
    _show_changes(session, changes, changes, with_diff=False)


@project.command()
@click.argument("name", required=False)
@with_session(offline=True)
def pull(session: Session, name: str | None) -> None:
    """Fetch a project's changes from git, pause it, and show them."""
    session.timeout = None
    pulled = session.post(path("projects", _chosen(session, name, from_git=True), "pull"))
    if pulled["changes"]:
        _show_changes(session, pulled, pulled["changes"], with_diff=True)
    else:
        session.show(pulled, lambda _: "The repository has nothing new.")


@project.command()
@click.argument("name", required=False)
@with_session(offline=True)
def changes(session: Session, name: str | None) -> None:
    """Show what the last clone or pull has brought."""
    found = session.get(path("projects", _chosen(session, name, from_git=True), "changes"))
    _show_changes(session, found, found, with_diff=True)


def _show_changes(session: Session, result: Json, changes: Json, *, with_diff: bool) -> None:
    info = changes["project"]
    lines = [*(f"{commit['id']}  {commit['subject']} ({commit['author']})" for commit in changes["commits"]), ""]
    if with_diff:
        lines += [*changes["diff"].expandtabs(4).split("\n")]
    lines += [*(f"{file['change']:<8} {file['path']}" for file in changes["files"]), "", _project_text(info)]
    session.show(result, lambda _: "\n".join(map(plain, lines)))
    if with_diff and not changes["diffIsWhole"]:
        say("Only the first MiB of the changed lines is shown. Read the rest with git.")
    if info["problem"]:
        say(plain(info["problem"]))
    for secret in changes["missingSecrets"]:
        say(plain(f"It needs a secret: kitewell secret set {secret} --project {info['name']}"))
    if changes["awaitsReview"]:
        read = "the changes" if with_diff else f"its files (`kitewell project changes {info['name']}`)"
        go_on = f"project start {info['name']}" if info["state"] == "stopped" else f"resume --project {info['name']}"
        say(f"Its commands will act with your rights. Read {read}, then `kitewell {go_on}`.")


@project.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--force", is_flag=True, help="Also if it has unfinished runs or pending deliveries.")
@with_session(offline=True)
def remove(session: Session, name: str, yes: bool, force: bool) -> None:
    """End a project's URLs and tokens, and move its files and state aside."""
    if not yes and name in (info["name"] for info in session.get("/projects")):
        question = f"Remove project {name}? Its URLs and tokens end, and requests that wait at the gateway are dropped."
        click.confirm(plain(question), abort=True, err=True)
    removed = session.call("DELETE", path("projects", name), query={"force": force})
    session.show(removed, lambda _: plain(f"Removed {name}. Its files and its data are kept in {removed['keptIn']}"))


@project.command()
@click.argument("name", required=False)
@click.argument("file", required=False)
@click.option("--output", "-o", metavar="FILE", help="By default NAME.zip; - is standard output.")
@click.option("--data/--no-data", default=True, help="Whether to include the database, documents and logs.")
@with_session(offline=True)
def export(session: Session, name: str | None, file: str | None, output: str | None, data: bool) -> None:
    """Write a project to a ZIP file, without its secrets' values, tokens and hook URLs."""
    from zipfile import ZipFile

    session.timeout = None
    name = _chosen(session, name)
    if not (file or output) and os.path.exists(f"{name}.zip"):
        raise click.UsageError(f"{name}.zip is there already. Name the file to write with --output.")
    file = output or file or f"{name}.zip"
    refuse_terminal(file)
    with written(file) as target:
        session.download(path("projects", name, "export"), target, data=data)
    if file != "-" and os.path.isfile(file):
        with ZipFile(file) as archive:
            label = json.loads(archive.read("kitewell-export.json"))
        for left_out, reason in label["leftOut"].items():
            say(plain(f"Left out {left_out}. {reason}"))
        session.show({"file": file, **label}, lambda _: file)


@project.command("import")
@click.argument("file", type=click.File("rb"))
@click.argument("name", required=False)
@click.option("--name", "--as", "named", metavar="NAME", help="In place of the name that it had.")
@with_session(offline=True)
def import_project(session: Session, file: BinaryIO, name: str | None, named: str | None) -> None:
    """Make a new project from an export. It stays stopped until you start it."""
    session.timeout = None
    imported = session.call(
        "POST", "/projects:import", query={"name": named or name or session.project}, content=chunks_of(file)
    )
    info = imported["project"]
    session.show(imported, lambda _: _project_text(info))
    for secret in imported["secrets"]:
        say(plain(f"Set again: kitewell secret set {secret} --project {info['name']}"))
    if info["unfinishedRuns"] or info["pendingDeliveries"]:
        say(f"{info['unfinishedRuns']} runs and {info['pendingDeliveries']} deliveries will go on once it is started.")
    say(f"Its commands will act with your rights. Read its files, then `kitewell project start {info['name']}`.")
