"""The benchmark's workflows for Restate. Each notes the time in the file STAMPS once its last step is stored."""

import os
import time

import restate

service = restate.Service("bench")
stamps = os.open(os.environ["STAMPS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


async def now() -> int:
    return time.time_ns()


@service.handler()
async def steps(ctx, event):
    for name in ("one", "two", "three"):
        await ctx.run_typed(name, now)
    os.write(stamps, b"%d\n" % time.time_ns())


@service.handler()
async def loop(ctx, event):
    running = []
    for item in event["items"]:
        running.append(ctx.run_typed(f"item {item}", now))
        if event["limit"] == 1:
            await running.pop()
        elif len(running) == event["limit"]:
            _, running = await restate.wait_completed(*running)
    await restate.gather(*running)
    os.write(stamps, b"%d\n" % time.time_ns())


@service.handler()
async def answer(ctx, event):
    return await ctx.run_typed("one", now)


app = restate.app([service])
