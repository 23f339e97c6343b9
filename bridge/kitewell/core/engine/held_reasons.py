"""Why a queued run cannot start: the codes that `agent_runs.held` stores, and the sentence for each."""

from kitewell.core.messages import Advice, Message

BEHIND = "behind"
"""It waits for its turn in a lane."""
SAME_KEY = "same_key"
THROTTLED = "throttled"
DEBOUNCED = "debounced"
PASSING = (BEHIND, DEBOUNCED, SAME_KEY, THROTTLED)
"""The holds that end without a person's help."""
PROJECT_STOPPED = "project_stopped"
PROJECT_PAUSED = "project_paused"
WORKFLOW_PAUSED = "workflow_paused"
MISSING = "missing"
NO_WEBHOOK = "no_webhook"
INVALID_STEPS = "invalid_steps"
_BROKEN = "broken"

_SENTENCES = {
    BEHIND: Message("An earlier run has not ended yet"),
    SAME_KEY: Message("An earlier run with the same concurrency key has not ended yet"),
    THROTTLED: Message("It waits for the workflow's throttle"),
    DEBOUNCED: Message("It waits for the end of a burst of events"),
    PROJECT_STOPPED: Message("The project is stopped"),
    PROJECT_PAUSED: Message("The project is paused"),
    WORKFLOW_PAUSED: Message("The workflow is paused"),
    NO_WEBHOOK: Message("The workflow no longer has a `webhook` key"),
}


def broken(file: str) -> str:
    """The code for a broken file. It is the only code with an argument, which follows a space."""
    return f"{_BROKEN} {file}"


def start_over(run_id: str, problem: Message) -> Message:
    advice = Advice("Start it over", "retry {run_id} --fresh", "runs/{run_id}")
    return Message("{problem}", problem=problem, run_id=run_id, advice=advice)


def explain(held: str, run_id: str, kind: str, target: str) -> Message:
    code, _, file = held.partition(" ")
    if code == _BROKEN:
        return Message("{file} is broken", file=file)
    if code == MISSING and kind == "robot":
        return Message("The robot {id} is missing", id=target)
    if code == MISSING:
        return Message("The workflow {id} is missing", id=target)
    if code == INVALID_STEPS:
        return start_over(run_id, Message("The steps that it began with are no longer valid. Cancel it first."))
    return _SENTENCES[code]
