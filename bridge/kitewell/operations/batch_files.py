"""Starting a batch from a table's file, which a sandboxed worker reads."""

from collections.abc import AsyncIterator

from kitewell.engine.batches import Batch
from kitewell.operations.batches import needed_inputs, start_batch
from kitewell.operations.subjects import Project
from kitewell.operations.uploads import read_in_sandbox
from kitewell.streaming import whole


async def start_from_file(
    project: Project, actor: str, body: AsyncIterator[bytes], file_name: str, *, id: str
) -> Batch:
    """Queue a run for each row of the body, which is CSV or xlsx."""
    inputs = {"needed": await needed_inputs(project, id=id)}
    table = await read_in_sandbox(project, body, "kitewell.robots.batch_table", inputs)
    return await start_batch(project, actor, whole(table), id=id, name=file_name[:255])
