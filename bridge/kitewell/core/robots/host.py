"""Runs a robot in a worker, answers its calls, and turns its result into an outcome."""

import asyncio
import errno
import importlib
import os
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from kitewell.core import calling, errors, principals
from kitewell.core.change import Change
from kitewell.core.config.robots import RobotSettings
from kitewell.core.engine import step_rows
from kitewell.core.engine.catalog import Catalog, RobotEntry
from kitewell.core.engine.child import Sink
from kitewell.core.engine.masking import Mask
from kitewell.core.engine.process import Processes
from kitewell.core.engine.step import Attempt, Outcome, Plan
from kitewell.core.errors import Forbidden, KitewellError, Stale
from kitewell.core.features import features
from kitewell.core.messages import Message, encode_english, encode_stored, from_stored
from kitewell.core.operations import declaration
from kitewell.core.plans import plan_kind
from kitewell.core.project import OpenProject
from kitewell.core.queries import to_json
from kitewell.core.records import Payload, RunState
from kitewell.core.robots import sandbox
from kitewell.core.robots.calls import RobotCall
from kitewell.core.robots.config import checked_config
from kitewell.core.robots.quick_jobs import QuickJobs
from kitewell.core.robots.wire import CHUNK, Answer, Ask, Done, Job, Proposal, Results
from kitewell.core.robots.workers import Workers
from kitewell.core.store.blobs import DamagedContent, Draft
from kitewell.core.visibility import Reads, module_reads, robot_reads
from kitewell_shared.disk import has_room

_CORE_OPERATIONS = ("history", "objects", "raised_events", "robot_files", "robot_progress")
MAX_SUMMARY = 4000
CALL_SECONDS = 600


class RobotHost:
    def __init__(self, project: OpenProject, catalog: Catalog, processes: Processes) -> None:
        self._project = project
        self._catalog = catalog
        self._workers = Workers(project, processes)
        self._quick_jobs = QuickJobs(self._workers)
        self.erasures = 0
        self.close = self._workers.close

    def refusal(self, robot: RobotEntry) -> Message | None:
        """Why the robot would decline every run, or None if it can run."""
        name, grants = robot.manifest.id, self._catalog.robot_settings(robot.manifest.id)
        if not grants.enabled:
            return Message("Robot {id} is switched off in project.yaml.", id=name)
        if not robot.implemented:
            return Message("Robot {id} is not implemented: it has neither robot.py nor a `command`.", id=name)
        if not (robot.built_in or grants.trusted or sandbox.available()):
            return Message(
                "This system has no sandbox. To run {id} without one, set `robots.{id}.trusted: true`.", id=name
            )
        return None

    async def run(self, robot: RobotEntry, inputs: Payload, attempt: Attempt, mask: Mask | None = None) -> Outcome:
        if refusal := self.refusal(robot):
            return Outcome(RunState.DECLINED, refusal)
        run, manifest, grants = attempt.run, robot.manifest, self._catalog.robot_settings(robot.manifest.id)
        job = Job(
            module=f"{robot.package}.robot" if robot.built_in else "robot",
            command=manifest.command,
            config=to_json(checked_config(robot, self._project.settings)),
            inputs=to_json(manifest.checked_inputs(inputs)),
            run_id=run.id,
            trigger=run.trigger,
            attempt=attempt.number,
            now=self._project.clock.now(),
        )
        call = RobotCall(self._project, manifest.id, run.id, grants, robot.built_in, say=attempt.log.say, mask=mask)
        call.target = run.target
        if run.kind == "workflow":
            await self._project.part(Reads).record(run.target, robot_reads(robot))
        call.show_progress = partial(_show_progress, attempt)
        erasures_before = self.erasures
        try:
            done = await self._run_job(None if robot.built_in else robot.folder, job, call, attempt.log.stderr)
            for ask in done.writes:
                await _call_operation(ask, call)
            plan = await _reviewed(call, done.proposal) if done.proposal else None
            if call.drafts and call.staged:
                if mask:
                    await asyncio.to_thread(_refuse_secrets, call.drafts, mask)
                await asyncio.to_thread(self._project.blobs.keep, call.drafts)
        finally:
            for draft in call.drafts:
                draft.discard()

        def effects(change: Change) -> None:
            if self.erasures != erasures_before:  # or it could write an erased person back
                raise Stale("Something was erased meanwhile.")
            change.actor = f"robot:{manifest.id}"
            for write in call.staged:
                write(change)

        message = _message_of(done.summary, done.message, call, attempt.log.mask)
        return Outcome(
            RunState.SUCCEEDED if done.ok else RunState.DECLINED,
            message,
            output=done.data_json or (message.sentence() if done.data is None else to_json(done.data)),
            produced=done.produced,
            effects=effects if call.staged else None,
            plan=plan,
        )

    async def call(self, module: str, inputs: Payload, given_file: Path | None = None) -> Any:
        """Call a built-in module's `run` in the sandbox but outside the journal, and give its result's `data`.

        It gets `given_file` by `robot_files.given_file`. Nothing that it writes is kept.
        """
        job = Job(module, [], to_json(inputs), "{}", "", "manual", 1, self._project.clock.now())
        call = RobotCall(self._project, "", "", RobotSettings(), True, given_file)
        try:
            async with asyncio.timeout(CALL_SECONDS):
                done = await self._run_job(None, job, call, lambda _: None)
        except TimeoutError:
            raise KitewellError("The file was not read within {seconds} s.", seconds=CALL_SECONDS) from None
        finally:
            for draft in call.drafts:
                draft.discard()
        if not done.ok:
            raise KitewellError(_message_of(done.summary, done.message, call))
        return done.data

    async def _run_job(self, code: Path | None, job: Job, call: RobotCall, log: Sink) -> Done:
        if done := await self._quick_jobs.run(code, call.grants, job):
            return done
        async with self._workers.borrow(code, call.grants, log) as worker:
            reply = await worker.exchange(job)
            while isinstance(reply, Ask):
                reply = await worker.exchange(await self._answer(reply, call))
            if isinstance(reply, Done):
                self._quick_jobs.note(code, job, reply)
                return reply
            if isinstance(reply, Results):
                raise KitewellError("The robot's process sent a reply that was not asked for.")
            # A full disk is the likely cause, whatever the robot made of it.
            if reply.disk_full or not has_room(self._project.paths.state):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if reply.slow_file is None or reply.slow_file in job.refused_files or code is not None:
                raise KitewellError(_message_of(reply.summary, reply.message, call, call.mask))
            worker.end()
        # A built-in robot starts again and finds that file refused, so that it can tell a person.
        refused = job.refused_files | {reply.slow_file: reply.summary}
        return await self._run_job(code, replace(job, refused_files=refused), call, log)

    async def _answer(self, ask: Ask, call: RobotCall) -> Answer:
        try:
            value = await _call_operation(ask, call)
        except DamagedContent:  # the robot would decline, but the run must fail so that it can be retried
            raise
        except KitewellError as error:
            kind = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
            return Answer(msgspec.Raw(msgspec.msgpack.encode(error.message.stored())), kind.__name__)
        encode_message = encode_stored if call.built_in else encode_english
        return Answer(msgspec.Raw(msgspec.msgpack.encode(value, enc_hook=encode_message)))


def _message_of(text: str, stored: str | None, call: RobotCall, mask: Mask | None = None) -> Message:
    """A summary or title as a message. A user's robot gives only text, so it cannot place links in the console."""
    if len(text) > MAX_SUMMARY:  # masked before the cut, which could leave half a secret
        return Message((mask.text(text) if mask else text)[:MAX_SUMMARY])
    return from_stored(stored) if stored and call.built_in else Message(text)


@cache
def callable_modules() -> frozenset[str]:
    """The modules that declare operations for robots."""
    in_features = (f"kitewell.features.{f.name}.{name}" for f in features().values() for name in f.robot_operations)
    return frozenset((*in_features, *(f"kitewell.core.{name}" for name in _CORE_OPERATIONS)))


async def _call_operation(ask: Ask, call: RobotCall) -> Any:
    """Call the operation that a worker names by its module's path. Nothing that a worker sends is trusted."""
    module, _, name = ask.name.rpartition(".")
    function = getattr(importlib.import_module(module), name, None) if module in callable_modules() else None
    if not callable(function):
        raise Forbidden("Robots have no call {name!r}.", name=ask.name)
    if not call.built_in and (declared := declaration(function)) and declared.supplied != ("change",):
        for target in {call.robot_id, call.target}:
            await call.project.part(Reads).record(target, module_reads(module))
    caller = calling.Caller(_principal(call), project=call.project, call=call)
    return await calling.call(caller, function, {key: _masked(call, value) for key, value in ask.arguments.items()})


async def _reviewed(call: RobotCall, proposal: Proposal) -> Plan:
    kind = plan_kind(proposal.kind)
    if not calling.robot_may(_principal(call), kind.robots):
        raise Forbidden(
            kind.refusal or Message("Robots cannot propose a plan of the kind {kind!r}.", kind=proposal.kind)
        )
    details = _masked(call, proposal.details)
    if kind.review:
        details = await kind.review(call, details)
    return Plan(proposal.kind, _message_of(_masked(call, proposal.title), proposal.message, call), details)


def _principal(call: RobotCall) -> principals.Principal:
    return principals.robot(call.robot_id, call.built_in)


def _masked(call: RobotCall, value: Any) -> Any:
    return call.mask.value(value) if call.mask else value


def _refuse_secrets(drafts: list[Draft], mask: Mask) -> None:
    """Raise if a file holds a secret. Each chunk was masked by itself, so a secret can have survived across two."""
    for draft in drafts:
        draft.close()
        with open(draft.path, "rb") as file:
            before = b""
            while chunk := file.read(CHUNK):
                if mask.value(before + chunk) != before + chunk:
                    raise KitewellError("A file of the robot holds a secret, so nothing was stored.")
                before = chunk


async def _show_progress(attempt: Attempt, progress: Message) -> None:
    attempt.log.say(str(progress))
    await attempt.project.db.write(partial(step_rows.show_progress, place=attempt.step.place, progress=progress))
