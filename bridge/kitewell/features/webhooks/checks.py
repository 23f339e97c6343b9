"""What `kitewell check` finds in a workflow with a webhook: events that never come, and reads of removed values."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kitewell.core.checks import Checks, missing_secrets
from kitewell.core.config.webhook import Webhook
from kitewell.core.config.workflow import Workflow
from kitewell.core.messages import Message
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell_shared.senders.credentials import is_credential_header, is_credential_parameter

MAX_SCRIPT = 1024 * 1024
"""A larger file that a command names is not searched."""
MAX_LINE = 2000
_HEADER_REFERENCE = re.compile(r"""\$\{\s*event\.headers[.\[]["']?([\w-]+)""")
_QUOTED_NAME = re.compile(r"""["']([a-z][a-z0-9_-]*)\\?["'](?!\s*[:,]\s*[\w$"']|\]\s*=[^=])""")
"""In lower case, as `WEBHOOK_HEADERS` has it. A name that a value follows is a header that the step sends."""
_LOOKED_UP = re.compile(r"""(?:\.get\(\s*["']|["' ]\.)([a-z][a-z0-9_-]*)""")
_SEARCHED = re.compile(r"""WEBHOOK_HEADERS.*\bgrep(?:\s+-\w+)*\s+["'\\]*([A-Za-z][\w-]*)""")
_CLIENT_STATE = re.compile(r"""(?:\.|(?:\[|\.get\()\\?["'])clientState\b(?!["'\]\s]*=[^=])""")
"""A look-up of that field. A step that makes a subscription sets it instead."""
_QUERY_NAME = re.compile(r"""([A-Za-z][\w-]*)(?:=|["'][\])])""")
_ALREADY_VERIFIED = Message("The gateway has verified the sender, so remove this check.")


def _in_workflow(project: OpenProject, path: str, workflow: Workflow) -> list[Problem]:
    if not (hook := workflow.on.hook):
        return []
    folder = project.paths.folder
    problems = [Problem(path, message, "on.webhook.events") for message in hook.impossible_events()]
    if hook.secret and not any(map(project.secrets.get, hook.secret)):
        problems += missing_secrets(project, [("on.webhook.secret", hook.secret[0])], path)
    for file in dict.fromkeys([path, *_scripts(workflow)]):
        problems += [Problem(file, message, line=line) for line, message in _removed_reads(_text(folder / file), hook)]
    return list(dict.fromkeys(problems))


def _scripts(workflow: Workflow) -> Iterator[str]:
    """The words of each command that may name a file."""
    for step in workflow.steps:
        command = getattr(step, "run", "")
        for word in re.findall(r"[\w./-]+", command if isinstance(command, str) else " ".join(command)):
            if "." in word or "/" in word:
                yield Path(getattr(step, "dir", None) or "", word).as_posix()


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= MAX_SCRIPT:
            return file.read_text("utf-8", "replace")
    return ""


def _removed_reads(text: str, hook: Webhook) -> Iterator[tuple[int, Message]]:
    reads_headers = "WEBHOOK_HEADERS" in text
    token_header = hook.header.lower() if hook.scheme == "token" else ""
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith("#") or len(line) > MAX_LINE:
            continue
        for name in _header_names(line, reads_headers):
            if is_credential_header(name) or name.lower() == token_header:
                yield number, _advice(hook, "header", name)
        if hook.scheme in (None, "msgraph") and _CLIENT_STATE.search(line):
            yield number, _client_state_advice(hook)
        if "WEBHOOK_QUERY" in line or "event.query" in line:
            for name in _QUERY_NAME.findall(line):
                if not name.isupper() and (is_credential_parameter(name) or name == hook.query):
                    yield number, _advice(hook, "query", name)


def _header_names(line: str, reads_headers: bool) -> list[str]:
    """The headers that a line reads. A plain word such as `token` counts only right after the headers."""
    names = _HEADER_REFERENCE.findall(line) + _SEARCHED.findall(line)
    if reads_headers:
        found = _QUOTED_NAME.findall(line) + _LOOKED_UP.findall(line)
        names += [name for name in found if "-" in name or _follows_headers(name, line)]
    return names


def _follows_headers(name: str, line: str) -> bool:
    return bool(re.search(rf"headers(?:\W*(?:get\W+)?|.*\bjq\b[^;&]*){name}\b", line, re.IGNORECASE))


def _client_state_advice(hook: Webhook) -> Message:
    unverified = Message("Let the gateway check it: `webhook: {verify: msgraph, secret: NAME}`.")
    return Message(
        "Microsoft Graph's clientState is a credential, and a run gets *** in its place. {remedy}",
        remedy=_ALREADY_VERIFIED if hook.verify else unverified,
    )


def _advice(hook: Webhook, key: str, name: str) -> Message:
    if hook.verify:
        remedy = _ALREADY_VERIFIED
    else:
        remedy = Message(
            "Let the gateway check it: `webhook: {{verify: token, {key}: {name}, secret: NAME}}`.", key=key, name=name
        )
    if key == "header":
        return Message("The header {name} is a credential, and never reaches a run. {remedy}", name=name, remedy=remedy)
    return Message(
        "The query parameter {name} is a credential, and never reaches a run. {remedy}", name=name, remedy=remedy
    )


CHECKS = Checks(workflow=_in_workflow)
