"""The benchmark's workflows for DBOS. Each notes the time in the file STAMPS once its last step is stored."""

import asyncio
import os
import sys
import time

from aiohttp import web
from dbos import DBOS

port, database = sys.argv[1:]
stamps = os.open(os.environ["STAMPS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{database}", "run_admin_server": False})


@DBOS.step()
async def now() -> int:
    return time.time_ns()


@DBOS.workflow()
async def steps(event):
    for _ in range(3):
        await now()
    os.write(stamps, b"%d\n" % time.time_ns())


@DBOS.workflow()
async def loop(event):
    """DBOS numbers its steps in the order in which they start, so they are started in a fixed order, in groups."""
    items, limit = event["items"], event["limit"]
    for start in range(0, len(items), limit):
        await asyncio.gather(*(now() for _ in items[start : start + limit]))
    os.write(stamps, b"%d\n" % time.time_ns())


async def start(request):
    if workflow := {"steps": steps, "loop": loop}.get(request.match_info["name"]):
        await DBOS.start_workflow_async(workflow, await request.json())
    return web.Response(text="accepted")


async def serve():
    DBOS.launch()
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/{name}", start)
    return app


web.run_app(serve(), host="127.0.0.1", port=int(port), access_log=None)
