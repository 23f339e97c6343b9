"""Workflows with every construct of a graph, and what each of them must have done once a storm has settled."""

from collections import Counter, defaultdict

# As in the robot `note`, the write carries no key. A `flaky` step fails at its first attempt.
MARK = """
from kitewell.sdk.tasks import Tasks

if ctx.inputs.get("flaky") and ctx.attempt == 1:
    raise RuntimeError("It works at the next attempt.")
return Result(True, ctx.inputs["as"], [Tasks(ctx).create(ctx.inputs["as"], kind="graph")])
"""
# The delays and retries are for a limit on file size, which makes a step fail where a full disk would not.
WORKFLOWS = {
    "graph": """
on: {events: [storm.item]}
if: event.item != 'rest-5'
concurrency: {key: all, limit: 6}
throttle: 20/s
steps:
  - retry: &retry {limit: 100, delay: 0.1s, backoff: 2, max_delay: 1s}
    steps:
      - {id: first, robot: mark, inputs: {as: "${event.item} first", flaky: true}}
      - {id: heard, needs: [], wait: {event: task.created, where: {title: "${event.item} first"}, timeout: 0}}
      - {id: never, needs: [], if: "event.item == ''", robot: mark, inputs: {as: "${event.item} never"}}
      - id: each
        needs: []
        for_each: [a, b, c]
        limit: 2
        if: item != 'c'
        steps:
          - wait: 0.05s
          - {for_each: [1, 2], robot: mark, inputs: {as: "${event.item} ${steps.each.item}${item}"}}
      - {id: call, needs: [first], workflow: child, inputs: {item: "${event.item}"}}
      - {id: doom, needs: [], workflow: doomed, inputs: {item: "${event.item}"}, continue_on_error: true, retry: 0}
      - http: {url: "RECEIVER/graph", json: {item: "${event.item}"}}
      - {robot: mark, inputs: {as: "${steps.call.output.said} and was heard"}}
finally:
  - {robot: mark, inputs: {as: "${event.item} finally"}, retry: *retry}
""",
    "child": """
inputs: {item: {type: string}, word: {default: child}}
steps:
  - {id: say, robot: mark, inputs: {as: "${inputs.item} ${inputs.word}"}, retry: {limit: 100, delay: 0.2s}}
outputs: {said: "${steps.say.output}"}
""",
    "doomed": """
inputs: {item: {type: string}}
steps:
  - {id: fails, run: exit 1}
  - {robot: mark, inputs: {as: "${inputs.item} after the failure"}}
on_failure:
  - {robot: mark, inputs: {as: "${inputs.item} ${run.failed_step}"}, retry: {limit: 100, delay: 0.2s}}
""",
    "burst": """
on: {events: [storm.item]}
debounce: {wait: 1s, max: 3s}
steps:
  - {robot: mark, inputs: {as: "${event.item} burst"}, retry: {limit: 100, delay: 0.2s}}
""",
}
_MARKS = ("first", "a1", "a2", "b1", "b2", "child", "fails", "child and was heard", "finally")
MAY_FAIL = "doomed"


def install(bridge, receiver_url):
    bridge.robot("mark", MARK, inputs={"as": "string", "flaky": "boolean (optional)"})
    for id, text in WORKFLOWS.items():
        bridge.workflow(id, text.replace("RECEIVER", receiver_url))


def expectations(site, events):
    """For each thing that must happen once: how often it has happened, and for what it was due."""
    sql = site.bridge.sql
    item_of = {id: item for id, item in events if item.startswith("rest-")}
    due = set(item_of.values()) - {"rest-5"}
    bursts = [item_of[id] for (id,) in sql("SELECT event_id FROM agent_runs WHERE target = 'burst'")]
    without_run = sql("SELECT event_id, workflow, run_id IN (SELECT id FROM agent_runs) FROM filtered_events")
    replaced = [item_of[id] for id, workflow, has_run in without_run if workflow == "burst" and has_run]
    children = sql("SELECT json_extract(inputs, '$.item') || ' ' || target FROM agent_runs WHERE parent NOT NULL")
    keys = defaultdict(set)
    for request in site.receiver.requests:
        if request.path == "/graph" and len(request.body) == int(request.headers["content-length"]):
            keys[request.json["item"]].add(request.headers["idempotency-key"])
    return {
        "effect of a step": (
            Counter(title for (title,) in sql("SELECT title FROM tasks WHERE kind = 'graph'")),
            {f"{item} {mark}" for item in due for mark in _MARKS} | {f"{item} burst" for item in bursts},
        ),
        "child run": (
            Counter(name for (name,) in children),
            {f"{item} {child}" for item in due for child in ("child", "doomed")},
        ),
        "key of a request": ({item: len(sent) for item, sent in keys.items()}, due),
        "place in a burst": (Counter([*bursts, *replaced]), set(item_of.values())),
        "filtered event": (
            Counter(item_of[id] for id, workflow, _ in without_run if workflow == "graph"),
            set(item_of.values()) - due,
        ),
    }
