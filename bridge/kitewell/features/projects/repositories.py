"""A project from a team's git repository. Whatever comes from there waits until someone has looked at it."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from kitewell.core.config import project_folders
from kitewell.core.config.project_files import ConfigFolder
from kitewell.core.device import Device
from kitewell.core.engine import journal
from kitewell.core.engine.pauses import REVIEW
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import OWNER
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, RunState
from kitewell.core.store import staging
from kitewell.features.access.secret_uses import secrets_in_use
from kitewell.features.projects.git import git, git_output, without_password
from kitewell.features.projects.operations import ProjectInfo, describe, require_free
from kitewell_shared.files import sync_folder, write_whole

IDLE_SECONDS = 30
"""How long a pull waits for the working steps to end."""
MAX_COMMITS = 100
LOGIN_URL = "git-url"
"""The secret that holds the repository's URL, if that has a password or a token in it."""
_BASE = "reviewed-commit"
"""In the project's state: the commit from before the changes that came last. After a clone there is none."""
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
FileChange = Literal["added", "changed", "deleted"]
_CHANGES: dict[str, FileChange] = {"A": "added", "D": "deleted"}


class Commit(Record, frozen=True):
    id: str
    author: str
    subject: str


class ChangedFile(Record, frozen=True):
    path: str
    change: FileChange


class ProjectChanges(Record, frozen=True):
    """What the last clone or pull has brought. Pulls with no resume between them count as one."""

    project: ProjectInfo
    repository: str
    awaits_review: bool
    """Nothing in the project runs until it is resumed."""
    commits: list[Commit]
    """Newest first, and at most 100."""
    files: list[ChangedFile]
    diff: str
    diff_is_whole: bool
    """It is cut at 1 MiB."""
    missing_secrets: list[str]


class Pulled(Record, frozen=True):
    changes: ProjectChanges | None
    """None if the repository had nothing new."""


class _Pulling:
    """Lets one pull of a project go at a time."""

    def __init__(self, _: OpenProject) -> None:
        self.lock = asyncio.Lock()


@operation(OWNER, Route("POST", "/projects:clone", Status(201)))
async def clone_project(
    device: Device, *, url: str, name: str | None = None, branch: str | None = None
) -> ProjectChanges:
    """Make a project from a git repository. It arrives paused, and nothing in it runs until it is resumed."""
    url = url.strip()
    name = (name or "").strip() or re.split(r"[/:\\]", re.sub(r"([/\\]?\.git)?[/\\]*$", "", url))[-1]
    if not url.isprintable() or not (branch or "").isprintable():
        raise Invalid("A repository's address and its branch are each one line of text.")
    require_free(device, name)
    paths, plain_url = device.home.project(name), without_password(url)
    login_url = url if url != plain_url else None
    with staging.folder_in(device.home.projects) as parent:
        draft = Path(parent, "project")
        options = [f"--branch={branch}"] if branch else []
        await git(device.home.root, "clone", "--quiet", *options, "--", plain_url, str(draft), login_url=login_url)
        if not await asyncio.to_thread(ConfigFolder(draft).read):
            raise Invalid("This repository holds no project: it has no project.yaml, workflows/ or robots/ at its top.")
        async with device.projects_closed():
            require_free(device, name)
            project_folders.add_unstarted(paths)  # so it opens stopped, also after a crash
            draft.rename(paths.folder)
            sync_folder(device.home.projects)
    project = await device.project(name)
    if login_url:
        await project.db.write(lambda tx: project.secrets.set(tx, LOGIN_URL, login_url, project.clock.now()))
    await _set_pause(project, REVIEW, True)
    project_folders.mark_started(paths)
    await _set_pause(project, "stopped", False)
    return await project_changes(device, name=name)


@operation(OWNER, Route("POST", "/projects/{name}/pull"))
async def pull_project(device: Device, *, name: str) -> Pulled:
    """Bring a project's files up to date with its repository. If there is news, the project is paused first."""
    project = await _from_git(device, name)
    folder, queues = project.paths.folder, project.engine.queues
    async with project.part(_Pulling).lock:
        await git(folder, "fetch", "--quiet", login_url=project.secrets.get(LOGIN_URL))
        ahead, behind = (await git(folder, "rev-list", "--left-right", "--count", "HEAD...@{upstream}")).split()
        if behind == "0":
            return Pulled(None)
        if ahead != "0":
            raise Conflict(
                "The project and its repository each have commits of their own. Merge them with git in {folder}.",
                folder=folder,
            )
        before, was_in_review = await git(folder, "rev-parse", "HEAD"), queues.in_review
        await _set_pause(project, REVIEW, True)
        try:
            await _until_idle(project)
            await git(folder, "merge", "--ff-only", "--quiet", "@{upstream}")
        except Conflict:  # no file has changed
            await _set_pause(project, REVIEW, was_in_review)
            raise
        if not was_in_review:
            write_whole(project.paths.state / _BASE, before.encode())
    return Pulled(await project_changes(device, name=name))


@operation(OWNER, Route("GET", "/projects/{name}/changes"))
async def project_changes(device: Device, *, name: str) -> ProjectChanges:
    """What the last clone or pull has brought."""
    project = await _from_git(device, name)
    folder, base = project.paths.folder, ""
    with suppress(FileNotFoundError):
        base = (project.paths.state / _BASE).read_text("ascii")
    log = await git(
        folder, "log", f"-{MAX_COMMITS}", "--format=%h%x00%an%x00%<(200,trunc)%s", f"{base}..HEAD" if base else "HEAD"
    )
    compared = (base or await git(folder, "hash-object", "-t", "tree", "--stdin"), "HEAD", "--")
    listed = (await git(folder, *_DIFF, "--name-status", "-z", *compared)).split("\0")
    diff = await git_output(folder, *_DIFF, *compared)
    info = await describe(device, name)
    return ProjectChanges(
        project=info,
        repository=without_password(await git(folder, "ls-remote", "--get-url")),
        awaits_review=project.engine.queues.in_review,
        commits=[Commit(*line.rstrip().split("\0")) for line in log.split("\n") if line.count("\0") == 2],
        files=[
            ChangedFile(path, _CHANGES.get(kind, "changed"))
            for kind, path in zip(listed[::2], listed[1::2], strict=False)
        ],
        diff=diff.text,
        diff_is_whole=diff.whole,
        missing_secrets=sorted(secrets_in_use(project) - project.secrets.updated().keys()),
    )


async def _from_git(device: Device, name: str) -> OpenProject:
    project = await device.project(name)
    if not (await describe(device, name)).from_git:
        advice = Advice("Get one from a repository", "project clone GIT_URL", "projects")
        raise Conflict("Project {name} does not come from git.", name=name, advice=advice)
    return project


async def _set_pause(project: OpenProject, kind: str, on: bool) -> None:
    await project.db.write(lambda tx: project.engine.queues.set_pause(tx, kind, "", on))
    await project.refresh()


async def _until_idle(project: OpenProject) -> None:
    """A working step could otherwise read a script that no one has looked at."""
    with suppress(TimeoutError):
        async with asyncio.timeout(IDLE_SECONDS):
            while project.device.running and journal.count_runs(project.db.quick, RunState.RUNNING):
                await asyncio.sleep(0.05)
            return
    advice = Advice("See the runs", "runs --project {name}", "runs")
    raise Conflict(
        Message("Steps are still working, so nothing was changed. Pull again later.", name=project.name, advice=advice)
    )
