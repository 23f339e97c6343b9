"""A quick robot's jobs go to a worker together, and nobody can tell from the results."""

import pytest

from kitewell.core.engine.logs import log_path
from kitewell.core.engine.step_rows import item_of
from kitewell.core.robots import quick_jobs, wire, workers
from tests.support.processes import write
from tests.support.robots import robot_folder

ODD_ONE = 150


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that is sent. Every job counts as quick, also on a busy machine."""
    sizes, exchange = [], workers.Worker.exchange

    def counting(self, frame):
        sizes.extend([len(frame.jobs)] if isinstance(frame, wire.Batch) else [])
        return exchange(self, frame)

    monkeypatch.setattr(workers.Worker, "exchange", counting)
    monkeypatch.setattr(quick_jobs, "QUICK_JOBS", 0)
    return sizes


async def play(graphs, odd):
    code = f"""
        import os, time
        from kitewell.sdk.tasks import Tasks
        n = ctx.inputs["n"]
        Tasks(ctx).create(f"Task {{n}}")
        if n == {ODD_ONE}:
            {odd}
        return Result(True, "Done", data=n * 2)
        """
    robot_folder(graphs.folder / "robots", "double", code, inputs={"n": "integer"})
    loop = {"for_each": list(range(160)), "limit": 4, "robot": "double", "inputs": {"n": "${item}"}}
    return await graphs.play({"steps": [loop]})


@pytest.mark.parametrize(
    ("odd", "logged", "fails"),
    [
        ("pass", "", False),
        ("os.write(2, b'hello')", "hello", False),
        ("print(Tasks(ctx).with_key('x') is None)", "True", False),
        ("time.sleep(0.3)", "", False),
        ("1 / 0", "ZeroDivisionError", True),
        ("os._exit(7)", "", True),
    ],
)
async def test_each_item_gets_its_own_result_log_and_effects_whatever_one_of_them_does(
    graphs, batches, odd, logged, fails
):
    run = await play(graphs, odd)
    done = [n for n in range(160) if not (fails and n == ODD_ONE)]
    succeeded = graphs.sql(
        "SELECT output, attempts FROM run_steps WHERE item != '' AND state = 'succeeded' ORDER BY item"
    )
    assert succeeded == [(str(n * 2), 1) for n in done] and run.ok != fails and max(batches) > 1
    assert sorted(graphs.sql("SELECT title FROM tasks")) == sorted((f"Task {n}",) for n in done)
    log = log_path(graphs.project.paths.logs, run.run_id, 1, item_of([ODD_ONE]))
    assert list(graphs.project.paths.logs.glob("*/*")) == ([log] if logged else [])
    assert not logged or log.read_text().count(logged) == 1


async def test_a_robot_that_can_act_outside_is_never_batched(graphs, batches):
    write(graphs.folder / "project.yaml", "robots: {double: {network: true}}")
    assert (await play(graphs, "pass")).ok and batches == []
