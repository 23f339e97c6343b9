"""Random graphs under random failures and retries do what a plain recursive interpreter says they should."""

import json
import random
from collections import Counter

import pytest

# The key is RUN:ROUND:STEP:INDEXES. A step fails as long as its name is among the lines of `fails` for this attempt.
COMMAND = """
name=${KITEWELL_STEP_KEY#*:*:}
echo "begin $name" >> trace
status=0
while read -r line; do [ "$line" = "$name@$KITEWELL_ATTEMPT" ] && status=1; done < fails
echo "end $name" >> trace
exit $status
"""


class Maker:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def steps(self, depth, most=4):
        steps = []
        for _ in range(self.random.randint(1, most)):
            steps.append(self.step(depth, [step["id"] for step in steps]))
        return steps

    def step(self, depth, above):
        chance = self.random.random
        self.count += 1
        step = {"id": f"s{self.count}", "continue_on_error": chance() < 0.15}
        if chance() < 0.5:
            step["needs"] = [id for id in above if chance() < 0.4]
        if chance() < 0.3:
            step |= {"for_each": list(range(self.random.randint(0, 3))), "limit": self.random.randint(1, 3)}
        if chance() < 0.25:
            step["if"] = self.random.choice(["true", "false", *(["index != 1"] * 2 if "for_each" in step else [])])
        if depth and chance() < 0.35:
            return step | {"steps": self.steps(depth - 1, 3)}
        if chance() < 0.1:
            return step | {"wait": "1ms"}
        return step | {"run": COMMAND, "retry": {"limit": self.random.choice([0, 0, 1]), "delay": "1ms"}}


class Reference:
    """Runs one step at a time. `passed` is what a retry keeps."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.failing = {}
        """How many attempts of each step instance fail."""
        self.attempts, self.passed, self.order = Counter(), {}, []

    def run(self, workflow):
        """Gives the run's state, and each top-level step's."""
        self.order = []
        if not all(step["id"] in self.passed for step in workflow["steps"]):
            for name in [name for name in self.passed if name.startswith("h")]:
                del self.passed[name]
            self.attempts -= Counter({name: count for name, count in self.attempts.items() if name.startswith("h")})
        ok, states, done = self.list(workflow["steps"], "", [])
        if not ok:
            _, more, done = self.list(workflow["on_failure"], "", done)
            states |= more
        tidy, more, _ = self.list(workflow["finally"], "", done)
        return "succeeded" if ok and tidy else "failed", states | more

    def list(self, steps, item, before):
        """Gives whether all passed, the state of each, and the commands that have ended after it."""
        states, passes, after = {}, {}, {}
        for step in steps:
            needs = step.get("needs", list(states))
            earlier = [*before, *(name for id in needs for name in after[id])]
            if all(passes[id] for id in needs):
                state, ran = self.step(step, item, earlier)
                passes[step["id"]] = state != "failed" or step["continue_on_error"]
                if passes[step["id"]]:
                    self.passed[step["id"] + item] = state
            else:
                state, ran, passes[step["id"]] = "skipped", [], False
            states[step["id"]], after[step["id"]] = state, list({*earlier, *ran})
        if not any("needs" in step for step in steps):  # in a plain list the steps after a failure have no record
            states = {id: state for id, state in states.items() if passes[id] or state != "skipped"}
        return all(passes.values()), states, list({*before, *(name for names in after.values() for name in names)})

    def step(self, step, item, before):
        if state := self.passed.get(step["id"] + item):
            return state, []
        if step.get("if") == "false":
            return "skipped", []
        if "for_each" not in step:
            return self.body(step, item, before)
        failed, ran = False, []
        for index in step["for_each"]:
            name = f"{step['id']}{item}:{index}"
            if name not in self.passed and not (step.get("if") == "index != 1" and index == 1):
                state, more = self.body(step, f"{item}:{index}", before + (ran if step["limit"] == 1 else []))
                ran, failed = ran + more, failed or state == "failed"
                if state == "succeeded":
                    self.passed[name] = state
        return "failed" if failed else "succeeded", ran

    def body(self, step, item, before):
        if "steps" in step:
            ok, _, ran = self.list(step["steps"], item, before)
            return "succeeded" if ok else "failed", ran
        if "wait" in step:
            return "succeeded", []
        name = step["id"] + item
        failing = self.failing.setdefault(name, self.random.choice([0] * 7 + [1, 1, 2, 3]))
        self.order += [(earlier, name) for earlier in before]
        for _ in range(step["retry"]["limit"] + 1):
            self.attempts[name] += 1
            self.executed[name] += 1
            if self.attempts[name] > failing:
                return "succeeded", [name]
        return "failed", [name]


def as_handlers(steps):
    return json.loads(json.dumps(steps).replace('"s', '"h').replace('"hteps"', '"steps"'))


@pytest.mark.parametrize("seed", range(40))
async def test_a_random_graph_does_what_the_reference_does(graphs, seed):
    maker, reference = Maker(seed), Reference(seed)
    workflow = {"steps": maker.steps(2, 6)}
    for section in ("on_failure", "finally"):
        workflow[section] = as_handlers(maker.steps(1, 2)) if maker.random.random() < 0.5 else []
    run, top_level = None, {step["id"] for steps in workflow.values() for step in steps}
    while run is None or not run.ok:
        reference.executed = Counter()
        state, steps = reference.run(workflow)
        fails = [f"{name}@{attempt + 1}\n" for name, count in reference.failing.items() for attempt in range(count)]
        (graphs.folder / "fails").write_text("".join(fails))
        (graphs.folder / "trace").write_text("")
        run = await (graphs.retry(run.run_id) if run else graphs.play(workflow))
        trace = graphs.lines()
        assert (run.state, {step.id: step.state for step in run.steps if step.id in top_level}) == (state, steps)
        assert Counter(line.removeprefix("begin ") for line in trace if line.startswith("begin")) == reference.executed
        last = {line: number for number, line in enumerate(trace)}
        assert all(last[f"end {first}"] < trace.index(f"begin {then}") for first, then in reference.order)
        assert graphs.sql("SELECT * FROM run_steps WHERE finished_at IS NULL") == []
