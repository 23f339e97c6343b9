"""A retry with the current file keeps the finished results, or says why it cannot."""

import pytest

from kitewell.core.engine import journal
from kitewell.core.errors import Conflict

A, B, BAD = "{run: echo a | tee -a trace}", "{run: echo b >> trace}", "{run: 'false'}"
ITEMS = "{id: l, for_each: [%s], run: '[ $KITEWELL_ITEM != 2 ] %s; echo $KITEWELL_ITEM >> trace'}"
GROUP = "{id: g, for_each: [1, 2], steps: [{id: x, run: echo x >> trace}, %s]}"


@pytest.mark.parametrize(
    ("old", "new", "trace"),
    [
        (f"{A}, {BAD}", f"{A}, {B}", "a b"),
        (f"{A}, {BAD}", f"{A}, {B}, {B}", "a b b"),
        (f"{A}, {BAD}", A, "a"),
        (f"{A}, {BAD}", f"{{run: echo edited >> trace}}, {B}", "a b"),
        (f"{A}, {B}, {BAD}", f"{B}, {A}".replace("{run: echo a | tee -a trace}", "{id: new, run: 'true'}"), None),
        (f"{A}, {BAD}", f"{{id: step-1, run: echo edited >> trace}}, {B}, {B}", "a b b"),
        (f"{A}, {BAD}", f"{{run: echo edited >> trace}}, {B}, {B}", "give it `id: step-1`"),
        (f"{A}, {BAD}", f"{B}, {A}, {B}", "Step step-1 would have to come before step-1, which has finished"),
        (
            f"{{id: a, run: 'true'}}, {BAD}",
            "{steps: [{id: a, run: 'true'}]}",
            "and has since moved",
        ),
        (ITEMS % ("1, 2, 3", ""), ITEMS % ("1, 2, 3", "|| true"), "1 3 2"),
        (ITEMS % ("1, 2, 3", ""), ITEMS % ("1, 4", ""), "its `for_each` has changed"),
        (ITEMS % ("2", ""), ITEMS % ("4, 5", ""), "4 5"),
        (GROUP % "{id: y, run: '[ $KITEWELL_ITEM = 1 ]'}", GROUP % f"{B}, {{id: y, run: echo y >> trace}}", "x x b y"),
        (GROUP % BAD, GROUP % "", "x x"),
    ],
)
async def test_going_on_with_an_edited_file(graphs, old, new, trace):
    run = await graphs.play(f"steps: [{old}]")
    assert run.state == "failed"
    graphs.save(f"steps: [{new}]")
    if trace and len(trace) < 12:
        assert (await graphs.retry(run.run_id, current=True)).ok and graphs.lines() == trace.split()
    else:
        with pytest.raises(Conflict, match=trace) as refusal:
            await graphs.retry(run.run_id, current=True)
        assert "--fresh" in str(refusal.value) and graphs.now(run.run_id) == run


async def test_results_and_logs_follow_their_steps_to_new_positions(graphs):
    run = await graphs.play(f"steps: [{{id: gone, run: echo gone}}, {{id: a, run: echo kept}}, {BAD}]")
    graphs.save("steps: [{id: a, run: echo again}, {id: b, run: 'echo got $A', env: {A: '${steps.a.output}'}}]")
    await graphs.project.refresh()
    assert journal.has_changed(graphs.project.db.quick, graphs.project.engine.catalog, run.run_id)
    run = await graphs.retry(run.run_id, current=True)
    assert (await graphs.log(run)).splitlines() == ["── a ──", "kept", "── b ──", "got kept"]


async def test_a_skipped_step_whose_if_was_mended_is_tested_again_unless_the_run_has_built_on_it(graphs):
    text = """\
steps:
  - {id: kept, if: 1 == 2, run: echo kept >> trace}
  - {id: done, run: echo done >> trace}
  - {id: build, if: 1 == 2, run: echo build >> trace}
  - {id: sign, if: steps.build.ok, run: echo sign >> trace}
  - {id: ship, run: grep -q sign trace}
  - id: each
    needs: []
    for_each: [1, 2, 3]
    if: item == 2 or 1 == 2
    run: test -e fixed; echo $KITEWELL_ITEM >> items
"""
    run = await graphs.play(text)
    assert run.state == "failed"
    (graphs.folder / "fixed").touch()
    graphs.save(text.replace("1 == 2", "1 == 1"))
    assert (await graphs.retry(run.run_id, current=True)).ok
    assert (graphs.lines(), graphs.lines("items")) == (["done", "build", "sign"], ["1", "2", "3"])
