"""`kitewell restore --check`: reads a backup through, and checks the databases and contents in it. It blocks."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from kitewell.core.config.home import Home
from kitewell.core.messages import Message
from kitewell.core.store import keys, staging
from kitewell.core.store.blobs import CHANGED, CHUNK, MISSING, hash_of
from kitewell.features.backup import archive, integrity
from kitewell.features.backup.format import Contents, opened
from kitewell.features.backup.integrity import FOLDER_MISSING
from kitewell_shared.sealing import Vault


def check_backup(file: BinaryIO, passphrase: str, near: Path) -> Contents:
    """The label is not trusted to name all damage: the first release made its backups without checking.

    Each database is unpacked on the disk of `near` if that is possible, since the temporary folder is often small.
    """
    existing = next(folder for folder in (near, *near.parents) if folder.is_dir())
    scratch = existing if os.access(existing, os.W_OK) else Path(tempfile.gettempdir())
    with opened(file, passphrase, check=True) as (zipped, label), staging.folder_in(scratch) as folder:
        contents, copy = label.contents, Path(folder, "copy.db")
        vault = _check_keys(zipped, contents, Home(Path(folder)))
        for name in ("state/gateway.db", *(f"state/projects/{project}/project.db" for project in contents.projects)):
            if name in contents.left_out:
                contents.damage[name] = contents.left_out.pop(name)
            elif name in zipped.NameToInfo:
                archive.require_room(copy.parent, zipped.getinfo(name).file_size)
                with zipped.open(name) as source, open(copy, "wb") as target:
                    shutil.copyfileobj(source, target, CHUNK)
                if fault := integrity.database_fault(copy):
                    contents.damage[name] = str(fault)
                elif name != "state/gateway.db":
                    _check_contents(zipped, contents, PurePosixPath(name), copy, vault)
        for project in contents.projects:
            if f"projects/{project}/" not in zipped.NameToInfo:
                contents.damage.setdefault(f"projects/{project}", str(FOLDER_MISSING))
        return contents


def _check_keys(zipped: zipfile.ZipFile, contents: Contents, draft: Home) -> Vault:
    """Check the backup's keys, and return the vault that a restore would use."""
    draft.keys.mkdir(parents=True)
    for key in (keys.SECRETS_KEY, keys.DEVICE_KEY):
        if (name := f"state/keys/{key}") in zipped.NameToInfo:
            (draft.keys / key).write_bytes(zipped.read(name))
        else:
            contents.damage[name] = "The key is missing."
    for path, problem in keys.faults(draft).items():
        contents.damage[archive.relative_name(path, draft.root)] = str(problem)
    secrets_key = draft.keys / keys.SECRETS_KEY
    return Vault(secrets_key.read_bytes() if secrets_key.exists() else b"")


def _check_contents(
    zipped: zipfile.ZipFile, contents: Contents, database: PurePosixPath, copy: Path, vault: Vault
) -> None:
    def name_of(content_hash: str) -> str:
        return f"{database.parent}/documents/{content_hash[:2]}/{content_hash}"

    def fault(content_hash: str) -> Message | None:
        if (name := name_of(content_hash)) in contents.left_out:  # given up, or erased while the backup was made
            return None
        if name not in zipped.NameToInfo:
            return MISSING
        with zipped.open(name) as content:
            return None if hash_of(content) == content_hash else CHANGED

    try:
        if problem := integrity.key_fault(copy, vault):
            contents.damage.setdefault(str(database), str(problem))
        contents.damage.update(
            {name_of(bad.content_hash): str(bad.message) for bad in integrity.bad_contents(copy, fault)}
        )
    except sqlite3.DatabaseError as error:
        contents.damage[str(database)] = str(integrity.unusable(error))
