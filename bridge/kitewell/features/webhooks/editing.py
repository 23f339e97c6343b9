"""Changing a workflow's `on.webhook` from the console."""

import json
import re
from functools import partial

from kitewell.core import editing_files as files
from kitewell.core.config import editing
from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.config.webhook import CUSTOM_KEYS, Webhook
from kitewell.core.device import Device
from kitewell.core.errors import Invalid
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.features.access.secret_uses import own_secret_name
from kitewell.features.workflows.operations import get_workflow
from kitewell_shared.senders import PLAIN, SENDERS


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
    settings = {key: value for key, value in settings.items() if value}
    try:
        wanted = read_settings(json.dumps(settings, ensure_ascii=False).encode(), Webhook, "webhook.json")
    except BrokenFile as broken:
        raise Invalid(": ".join(filter(None, (broken.problem.key, str(broken.problem.message))))) from None
    if impossible := wanted.impossible_events():
        raise Invalid(impossible[0])
    changes: editing.Changes = {("on", "webhook"): settings or True}
    await files.change_file(device, project, name=file.name, changes=changes, version=version, secrets=secrets)


def _one_or_all(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names


def _event_names(text: str, verify: str) -> list[str]:
    """Split a list of event names. Spaces separate them too, unless the sender's names have spaces, as GitLab's do."""
    separator = r"[,;\n]" if SENDERS.get(verify, PLAIN).spaced_events else r"[,;\s]"
    names = (" ".join(part.strip().strip("\"'").split()) for part in re.split(separator, text))
    return list(dict.fromkeys(filter(None, names)))
