"""The catalogue of robots, and starting a new one."""

import json

import click

from kitewell.interfaces.cli.groups import listing_group
from kitewell.interfaces.cli.session import Session, say
from kitewell.interfaces.cli.wording import Json, problem_text, short
from kitewell_shared.tables import plain

robot = listing_group("robot")


def _state(agent: Json) -> str:
    reasons = {
        "broken": agent["problem"],
        "off": not agent["enabled"],
        "not implemented": not agent["implemented"],
        "needs trust": agent["refusal"],
        "needs setup": not agent["triggersOn"],
    }
    return next((state for state, applies in reasons.items() if applies), "ready")


def _described(agent: Json) -> str:
    sections = {
        "Does": agent["functions"],
        "Triggers": agent["triggers"],
        "Inputs": [f"{name}: {declared}" for name, declared in agent["inputs"].items()],
        "Config": [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in agent["config"].items()],
        "Command": [" ".join(agent["command"])] if agent["command"] else [],
    }
    lines = [
        f"{agent['id']}: {agent['name']} ({agent['category']}, {_state(agent)})",
        agent["description"],
        agent["problem"] and problem_text(agent["problem"]),
        agent["refusal"],
        _state(agent) == "needs setup" and f"Events start it once project.yaml has `robots.{agent['id']}`.",
    ]
    for heading, items in sections.items():
        lines += [f"{heading}:", *(f"  {item}" for item in items)] if items else []
    return "\n".join(plain(line) for line in lines if line)


def _say_problems(session: Session, agents: list[Json]) -> None:
    for problem in () if session.as_json else session.get("/workflows:check", quick="true")["problems"]:
        if problem["file"].startswith("robots/"):
            say(problem_text(problem))


robot.declare(
    "list",
    "GET /agents",
    "List the built-in robots and the project's own.",
    columns={
        "robot": "id",
        "category": "category",
        "from": lambda agent: "built in" if agent["builtIn"] else "project",
        "state": _state,
        "triggers": lambda agent: short(", ".join(agent["triggers"]), 50),
    },
    done="No robots.",
    then=_say_problems,
    offline=True,
)
robot.declare(
    "show", "GET /agents/{id}", "Show a robot's manifest, with this project's config.", done=_described, offline=True
)
robot.declare(
    "new",
    "POST /robots",
    "Make a robot's folder, with a manifest, code and a test, and print its path.",
    click.argument("id"),
    click.option(
        "--category", metavar="NAME", type=str.lower, help="Such as documents or finance.  [default: processes]"
    ),
    click.option("--command", is_flag=True, help="A shell script in place of Python, to wrap any program."),
    done=lambda made: made["folder"],
    note=lambda made: f"Made {', '.join(made['files'])}. Try it with `kitewell run {made['id']} --input who=Ada`.",
    offline=True,
)
