"""A project that takes invoices through real workers."""

from functools import partial

from kitewell.features.documents import operations as documents
from kitewell.features.invoices import operations as invoices
from kitewell.features.invoices import store as stored
from kitewell.features.tasks import operations as tasks
from tests.support.waiting import soon


class Office:
    def __init__(self, project):
        self.project = project

    async def rest(self):
        sql = "SELECT count(*) FROM agent_runs WHERE finished_at IS NULL"
        await soon(lambda: not self.project.db.quick.execute(sql).fetchone()[0])
        assert "failed" not in [state for _, state in self.runs()], self.runs()

    def runs(self):
        return [
            tuple(row) for row in self.project.db.quick.execute("SELECT target, state FROM agent_runs ORDER BY seq")
        ]

    async def drop(self, content, name="file"):
        """Its invoice, if it has one."""

        async def body():
            yield content

        self.document = (await documents.ingest(self.project, "owner", body(), name)).document_id
        await self.rest()
        return next(iter((await invoices.list_invoices(self.project, document_id=self.document)).items), None)

    async def again(self, invoice):
        await self.rest()
        return await self.project.db.read(partial(stored.get, invoice_id=invoice.invoice_id))

    async def tasks(self):
        return (await tasks.list_tasks(self.project)).items
