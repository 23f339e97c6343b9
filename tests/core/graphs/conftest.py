"""A project of the in-process bridge, with the few calls that the tests of graphs repeat."""

import json

import pytest

from kitewell.core.engine import journal
from kitewell.core.records import Event
from kitewell.features.runs import operations as runs
from tests.support.steps import Bench
from tests.support.waiting import soon


class Graphs(Bench):
    async def start(self, workflow, id="job", **inputs):
        """Save the workflow, start a run, and give its id."""
        if workflow is not None:
            self.save(workflow if isinstance(workflow, str) else json.dumps(workflow), id)
            await self.project.refresh()
        return (await runs.start_run(self.project, "owner", id=id, inputs=inputs, wait=0)).run_id

    async def rest(self, run_id):
        return await runs.get_run(self.project, run_id=run_id, wait=60)

    async def ended(self, run_id):
        await soon(lambda: self.now(run_id).finished_at)
        return self.now(run_id)

    async def play(self, workflow, **inputs):
        return await self.rest(await self.start(workflow, **inputs))

    def now(self, run_id):
        return journal.get_run(self.project.db.quick, run_id)

    async def retry(self, run_id, **how):
        await self.project.refresh()
        await self.project.db.write(lambda tx: self.project.engine.transitions.retry(tx, run_id, "owner", **how))
        return await self.rest(run_id)

    async def cancel(self, run_id):
        await self.project.db.write(lambda tx: self.project.engine.transitions.cancel(tx, run_id, "owner"))

    async def raise_event(self, name, **payload):
        await self.project.db.write(lambda tx: self.project.engine.dispatch.publish(tx, Event(name, payload), "owner"))

    def lines(self, name="trace"):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def sql(self, query, *values):
        return [tuple(row) for row in self.project.db.quick.execute(query, values)]


@pytest.fixture
def graphs(device, project):
    return Graphs(device, project)
