"""Changing a workflow's `on.webhook` from the console."""

import json
import re
from collections.abc import Mapping
from functools import partial

import msgspec

from kitewell.core import editing_files as files
from kitewell.core.config import editing
from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.config.webhook import ALL_CUSTOM_KEYS, CUSTOM_KEYS, Respond, Webhook
from kitewell.core.device import Device
from kitewell.core.errors import Invalid
from kitewell.core.messages import joined
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.features.access.secret_uses import own_secret_name
from kitewell.features.workflows.operations import get_workflow
from kitewell.formats.exact_json import with_floats
from kitewell_shared.durations import duration_text
from kitewell_shared.senders import PLAIN, SENDERS
from kitewell_shared.sizes import size_text


@operation(SETTINGS)
async def switch_webhook(device: Device, project: OpenProject, *, id: str, on: bool, version: str) -> None:
    """Give a workflow a URL, or end its URL at once."""
    name = (await get_workflow(project, id=id)).file
    await files.change_file(device, project, name=name, changes={("on", "webhook"): on}, version=version)


@operation(SETTINGS)
async def set_sender_check(
    device: Device,
    project: OpenProject,
    *,
    id: str,
    version: str,
    verify: str = "",
    secret: str = "",
    verify_token: str = "",
    events: str = "",
    rate: str = "",
    header: str = "",
    query: str = "",
    prefix: str = "",
    algorithm: str = "",
    encoding: str = "",
) -> None:
    """Save the sender form. `secret` and `verify_token` are new values, and empty where they stay as they are."""
    file = await files.workflow_file(project, id=id)
    hook, name = file.valid.on.hook or Webhook(), f"hook-{re.sub(r'[^A-Za-z0-9_.-]', '-', id)[:85]}"
    secret, verify_token = secret.strip(), verify_token.strip() if verify == "meta" else ""
    own_name = partial(own_secret_name, project, place=[file.name, "on", "webhook"])
    secret_names, token_names, secrets = list(hook.secret or [name]), list(hook.verify_token), {}
    if verify and secret:
        secret_names[0] = await own_name(current=secret_names[0], default=name)
        secrets[secret_names[0]] = secret
    if verify_token:
        default = f"{name}-handshake"
        token_names[:1] = [await own_name(current=next(iter(token_names), default), default=default)]
        secrets[token_names[0]] = verify_token
    custom = {"header": header.strip(), "query": query.strip(), "prefix": prefix.lstrip()}
    custom |= {"algorithm": algorithm, "encoding": encoding}
    settings = {
        "verify": verify,
        "secret": verify and _one_or_all(secret_names),
        "verify_token": verify == "meta" and _one_or_all(token_names),
        **{key: custom[key] for key in CUSTOM_KEYS.get(verify, ())},
        "events": hook.events if events == ", ".join(hook.events) else _event_names(events, verify),
        "rate": int(rate) if re.fullmatch(r"\s*[1-9][0-9]{0,8}\s*", rate) else rate.strip(),
    }
    changes = _changes(_as_written(hook) | dict.fromkeys(ALL_CUSTOM_KEYS) | settings)
    await files.change_file(device, project, name=file.name, changes=changes, version=version, secrets=secrets)


@operation(SETTINGS)
async def set_bodies_and_answers(
    device: Device,
    project: OpenProject,
    *,
    id: str,
    version: str,
    max_body: str = "",
    ingest: bool = False,
    respond: bool = False,
    within: str = "",
    else_status: str = "",
    else_kind: str = "text",
    else_body: str = "",
) -> None:
    """Save the form for `max_body`, `ingest` and `respond`."""
    file = await files.workflow_file(project, id=id)
    otherwise: dict[str, object] = {"text": else_body.replace("\r\n", "\n")} if else_body else {}
    if otherwise and else_kind == "json":
        try:
            otherwise = {"json": json.loads(else_body)}
        except (ValueError, RecursionError):
            raise Invalid('The answer is not JSON. Write it like {"text": "Working on it"}, or choose Text.') from None
    if status := else_status.strip():
        otherwise["status"] = int(status) if re.fullmatch("[0-9]{3}", status) else status
    waiting = {key: value for key, value in {"within": within.strip(), "else": otherwise}.items() if value}
    settings = {"max_body": max_body.strip(), "ingest": ingest, "respond": respond and (waiting or True)}
    changes = _changes(_as_written(file.valid.on.hook or Webhook()) | settings)
    await files.change_file(device, project, name=file.name, changes=changes, version=version)


def _as_written(hook: Webhook) -> dict[str, object]:
    """A hook's settings, spelled as its file would have them."""
    settings: dict[str, object] = msgspec.to_builtins(hook, enc_hook=str, builtin_types=[msgspec.Raw])
    settings |= {"secret": _one_or_all(hook.secret), "verify_token": _one_or_all(hook.verify_token)}
    settings["max_body"] = hook.max_body and size_text(hook.max_body).replace(" ", "")
    if isinstance(respond := hook.respond, Respond):
        waiting: dict[str, object] = {"within": duration_text(respond.within)}
        if reply := respond.otherwise:
            body = {"text": reply.text} if reply.json is None else {"json": with_floats(reply.json)}
            waiting["else"] = reply.text if reply.text and reply.status == 200 else {"status": reply.status, **body}
        settings["respond"] = waiting
    return settings


def _changes(settings: Mapping[str, object]) -> editing.Changes:
    """Check all of a hook's settings. Empty ones are left out."""
    settings = {key: value for key, value in settings.items() if value}
    try:
        wanted = read_settings(json.dumps(settings, ensure_ascii=False).encode(), Webhook, "webhook.json")
    except BrokenFile as broken:
        raise Invalid(joined(broken.problem.key, broken.problem.message, by=": ")) from None
    if impossible := wanted.impossible_events():
        raise Invalid(impossible[0])
    return {("on", "webhook"): settings or True}


def _one_or_all(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names


def _event_names(text: str, verify: str) -> list[str]:
    """Split a list of event names. Spaces separate them too, unless the sender's names have spaces, as GitLab's do."""
    separator = r"[,;\n]" if SENDERS.get(verify, PLAIN).spaced_events else r"[,;\s]"
    names = (" ".join(part.strip().strip("\"'").split()) for part in re.split(separator, text))
    return list(dict.fromkeys(filter(None, names)))
