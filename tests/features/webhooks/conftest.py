"""A sender for the hooks of the in-process bridge."""

import io
import json
from typing import NamedTuple

import aiohttp
import pytest

from kitewell.features.runs import operations as runs
from kitewell.features.webhooks import history
from kitewell.features.webhooks import operations as hooks
from kitewell.features.webhooks.relay import requests
from tests.support.processes import write
from tests.support.waiting import soon


class Told(NamedTuple):
    status: int
    body: bytes
    content_type: str


class Hooked:
    """The workflow `in`, and requests to its URL."""

    def __init__(self, project, session):
        self.project, self.session = project, session

    async def define(self, webhook, *listed, **more):
        workflow = {"on": {"webhook": webhook}, "steps": list(listed or [{"run": "true"}]), **more}
        write(self.project.paths.folder / "workflows/in.yaml", json.dumps(workflow))
        self.url = (await hooks.hook_url(self.project, id="in")).url

    async def post(self, body=b"{}", headers=None, query=""):
        data = io.BytesIO(body) if isinstance(body, bytes) and len(body) > 2**20 else body
        async with self.session.post(self.url + query, data=data, headers=headers) as got:
            return Told(got.status, await got.read(), got.content_type)

    async def arrive(self, body=b"{}", headers=None, query=""):
        """Send a request, and give it as the bridge lists it once its run has ended."""
        told = await self.post(body, headers, query)
        assert told.status == 202, told
        id = json.loads(told.body)["id"]
        request = await soon(lambda: requests.get(self.project.db.quick, "in", id))
        if request.run_id:
            await self.run(request.run_id)
        return requests.get(self.project.db.quick, "in", id)

    async def run(self, run_id):
        return await runs.get_run(self.project, run_id=run_id, wait=60)

    async def listed(self, **search):
        return (await history.hook_requests(self.project, id="in", **search)).items


@pytest.fixture
async def hooked(project):
    async with aiohttp.ClientSession() as session:
        yield Hooked(project, session)
