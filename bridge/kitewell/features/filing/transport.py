"""Copies a document into a granted folder: whole or not at all, and never over another file."""

import asyncio
import filecmp
import os
import shutil
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path

import msgspec

from kitewell.core.messages import Message
from kitewell.core.outbox.queue import Delivery, NotDelivered
from kitewell.core.outbox.transports import Transport
from kitewell.core.project import Project
from kitewell.core.store.blobs import DamagedContent
from kitewell.features.documents.store import unusable_content
from kitewell.features.filing.copies import Copy, granted
from kitewell_shared.files import sync_folder
from kitewell_shared.threads import in_own_thread

_copying: dict[Path, asyncio.Future[None]] = {}
"""One copy at a time for each grant, so that a share that hangs blocks one thread and nothing else."""


async def send(project: Project, delivery: Delivery, _: None) -> None:
    copy = msgspec.json.decode(delivery.content, type=Copy)
    grant, folder = granted(project.paths, project.settings, copy.robot_id, delivery.endpoint)
    while grant in _copying:
        await asyncio.wait([_copying[grant]])
    _copying[grant] = copied = in_own_thread(partial(_file, project, grant, folder, copy, delivery.id))
    copied.add_done_callback(lambda _: _copying.pop(grant))
    try:
        await asyncio.shield(copied)
    except DamagedContent as error:
        raise unusable_content(project, copy.content_hash, error) from None
    except OSError as error:
        raise NotDelivered(Message("The copy could not be written: {reason}", reason=error.strerror)) from None


def _file(project: Project, grant: Path, folder: Path, copy: Copy, delivery_id: str) -> None:
    source = project.blobs.checked_path(copy.content_hash)
    if not grant.is_dir() and not grant.is_relative_to(project.paths.folder):
        # Creating it here would hide the copies under the share once that is mounted.
        raise NotDelivered(Message("{folder} is missing. Create it, or mount its share", folder=grant))
    place = folder.joinpath(*copy.folders).resolve()
    if not place.is_relative_to(grant.resolve()) or place.is_relative_to(project.paths.home_state.resolve()):
        raise NotDelivered(
            Message("The path leads out of the granted folder, or into Kitewell's state"), permanent=True
        )
    created = [path for path in (place, *place.parents) if not path.exists()]
    place.mkdir(parents=True, exist_ok=True)
    draft = place / f".{delivery_id}.tmp"
    try:
        draft.unlink(missing_ok=True)  # left by a crash
        with open(source, "rb") as original, open(draft, "xb") as file:
            shutil.copyfileobj(original, file)
            file.flush()
            os.fsync(file.fileno())
        for number in count(1):
            target = place / (f"{copy.stem} ({number}){copy.ending}" if number > 1 else f"{copy.stem}{copy.ending}")
            if _put(draft, target) or (target.is_file() and filecmp.cmp(source, target, shallow=False)):
                break
    finally:
        draft.unlink(missing_ok=True)
    for changed in {place, *(path.parent for path in created)}:
        sync_folder(changed)


def _put(draft: Path, target: Path) -> bool:
    """Give the draft its final name, or return False if that name is taken."""
    try:
        try:
            os.link(draft, target)
        except FileExistsError:
            raise
        except OSError:  # many shares and sticks have no hard links, so the name is reserved first
            target.touch(exist_ok=False)
            os.replace(draft, target)
    except FileExistsError:
        return False
    return True


TRANSPORT = Transport[None](send, nullcontext)
